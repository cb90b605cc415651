package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"berth/internal/spec"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for path, generate := range generators {
		want, err := generate(spec.Options())
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if got, err := os.ReadFile(filepath.Join("../..", path)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is missing or stale; run `make generate`", path)
		}
	}
}
