package harness

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

var buildDir string

// Main is a suite's TestMain. It removes the binary afterwards.
func Main(m *testing.M) {
	// Scenarios mostly wait, so unless -parallel says otherwise, more run at once than there are cores.
	parallel := "32"
	if OnLab() {
		parallel = "4"
	}
	_ = flag.Set("test.parallel", parallel)
	m.Run()
	_ = os.RemoveAll(buildDir)
	_ = os.RemoveAll(v1BuildDir)
}

// Root returns the repository's directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Binary returns the path of berth: BERTH_TEST_BINARY, or else one that is built on first use, with -race if
// the tests were.
func Binary(t T) string {
	t.Helper()
	path, err := build()
	check(t, err)
	return path
}

var build = sync.OnceValues(func() (path string, err error) {
	if given := os.Getenv("BERTH_TEST_BINARY"); given != "" {
		return filepath.Abs(given)
	}
	// go test reuses a result unless something that the test itself read has changed, so read the source's directories.
	for _, dir := range []string{"cmd", "internal"} {
		if err := filepath.WalkDir(filepath.Join(Root(), dir), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return "", err
		}
	}
	if buildDir, err = os.MkdirTemp("", "berth-build-"); err != nil {
		return "", err
	}
	path = filepath.Join(buildDir, "berth")
	race := fmt.Sprint("-race=", underRaceDetector())
	command := exec.Command("go", "build", "-buildvcs=false", race, "-o", path, "./cmd/berth")
	command.Dir = Root()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building berth: %w\n%s", err, output)
	}
	return path, nil
})
