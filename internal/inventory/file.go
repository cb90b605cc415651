package inventory

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"berth/internal/spec"
)

func header(cluster string) string { return "# Written by Berth for the cluster " + cluster + ".\n" }

// A File is where a cluster's inventory is kept.
type File struct{ Path, Cluster string }

// Check refuses a file that Berth did not write for this cluster, and a place where it could not write one.
func (f File) Check() error {
	text, err := os.ReadFile(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(f.Path))
	} else if err == nil {
		firstLine, _, _ := bytes.Cut(text, []byte("\n"))
		if firstLine, _ = spec.DecodeText(firstLine); string(bytes.TrimSpace(firstLine)) != strings.TrimSpace(header(f.Cluster)) {
			return fmt.Errorf("%s was not written by Berth for the cluster %s, so it is not replaced; move it away, or use another inventory folder", f.Path, f.Cluster)
		}
	}
	if err != nil {
		return fmt.Errorf("inventory_file: %w", err)
	}
	return nil
}

// Write replaces the file in one step, so that Ansible never reads half of it.
func (f File) Write(inv *Inventory) error {
	text, err := inv.YAML()
	if old, _ := os.ReadFile(f.Path); err != nil || bytes.Equal(old, text) {
		return err
	}
	// Ansible ignores names that start with a dot, should a draft be left behind.
	draft := filepath.Join(filepath.Dir(f.Path), fmt.Sprintf(".%s.%d", filepath.Base(f.Path), os.Getpid()))
	if err := os.WriteFile(draft, text, 0o644); err != nil { //nolint:gosec // it holds no secret
		return fmt.Errorf("writing the inventory: %w", err)
	}
	return os.Rename(draft, f.Path)
}

// Remove deletes the file, if there is one.
func (f File) Remove() error {
	if err := os.Remove(f.Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
