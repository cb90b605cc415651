package harness

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
)

// underRaceDetector reports whether the tests were built with -race. Then the binary is too.
func underRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// watchForRaces returns the GORACE variable for a program. A race that the binary reports fails the test, whether the
// program is the binary or starts it. Reports go to files as they are found, since the exit status is lost when a run
// is killed or was to fail anyway, and Ansible swallows stderr.
func (e *Env) watchForRaces() string {
	e.t.Helper()
	folder, err := os.MkdirTemp("", "berth-races-")
	check(e.t, err)
	e.t.Cleanup(func() {
		defer os.RemoveAll(folder)
		e.Kill()
		reports, err := os.ReadDir(folder)
		check(e.t, err)
		for _, report := range reports {
			text, err := os.ReadFile(filepath.Join(folder, report.Name()))
			check(e.t, err)
			e.t.Errorf("the binary has a data race:\n%s", text)
		}
	})
	// By default the detector sleeps for a second before every exit.
	return `GORACE=atexit_sleep_ms=0 log_path="` + filepath.Join(folder, "report") + `"`
}
