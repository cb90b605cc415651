package inventory

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"berth/internal/cloud"
	"berth/internal/spec"
)

// A File is where a cluster's inventory is kept.
type File struct{ Path, Cluster string }

// FilesBeside returns the hosts.yml files that Berth wrote for this cluster and that go with an input file or folder:
// the one next to it, and that of the inventory that it is a part of.
func FilesBeside(input, cluster string) ([]File, error) {
	var files []File
	for _, folder := range spec.FoldersOf(input) {
		file := File{Path: filepath.Join(folder, "hosts.yml"), Cluster: cluster}
		text, _, err := file.read()
		if err != nil {
			return nil, err
		}
		if writtenFor(text, cluster) {
			files = append(files, file)
		}
	}
	return files, nil
}

// read returns the file's text, if there is a file.
func (f File) read() (text []byte, exists bool, err error) {
	raw, err := os.ReadFile(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, fmt.Errorf("reading the inventory: %w", err)
	}
	text, err = spec.DecodeText(raw)
	if err != nil {
		return raw, true, nil // Berth writes only text, so it will be found to be somebody else's
	}
	return text, true, nil
}

// Check refuses a file that somebody else wrote or that is another cluster's, and a folder that does not exist.
func (f File) Check() error {
	if _, err := os.Stat(filepath.Dir(f.Path)); err != nil {
		return fmt.Errorf("inventory_file: %w", err)
	}
	text, _, err := f.read()
	if err != nil {
		return err
	}
	if len(text) > 0 && !writtenFor(text, f.Cluster) {
		return fmt.Errorf("%s was not written by Berth for the cluster %s, so it is not replaced; move it away, or use another inventory folder", f.Path, f.Cluster)
	}
	return nil
}

// CheckWritable tries what Write will do, but leaves the contents as they are. Only trying tells: permissions say
// nothing of root, of read-only mounts, or of a file that is mounted by itself.
func (f File) CheckWritable() error {
	text, exists, err := f.read()
	if err != nil {
		return err
	}
	if exists {
		return f.replace(text)
	}
	defer f.removeDraft()
	return f.explain(os.WriteFile(f.draft(), []byte(firstLine(f.Cluster)), 0o600))
}

// Exists tells whether there is a file to remove.
func (f File) Exists() bool {
	_, err := os.Lstat(f.Path)
	return err == nil
}

// Write brings the file up to date.
func (f File) Write(inv *Inventory, scope cloud.Scope) error {
	text, err := inv.YAML(scope)
	if err != nil {
		return err
	}
	old, _, _ := f.read() // what cannot be read is replaced
	if bytes.Equal(old, text) {
		return nil
	}
	err = f.replace(text)
	if bytes.Equal(withoutHeader(old), withoutHeader(text)) {
		return nil // Ansible reads the same either way, so a read-only folder is no reason to fail
	}
	return err
}

// replace changes the file in one step, so that Ansible never reads half of it.
func (f File) replace(text []byte) error {
	defer f.removeDraft()
	if err := os.WriteFile(f.draft(), text, 0o644); err != nil { //nolint:gosec // it holds no secret
		return f.explain(err)
	}
	return f.explain(os.Rename(f.draft(), f.Path))
}

// draft starts with a dot, so that Ansible ignores one that a killed run leaves behind.
func (f File) draft() string {
	return filepath.Join(filepath.Dir(f.Path), fmt.Sprintf(".%s.%d", filepath.Base(f.Path), os.Getpid()))
}

func (f File) removeDraft() { _ = os.Remove(f.draft()) }

// explain words an error of package os, leaving out the draft's name.
func (f File) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the inventory %s cannot be written: %w; make its folder writable, or use a copy of the folder", f.Path, errors.Unwrap(err))
}

// Remove deletes the file, if there is one.
func (f File) Remove() error {
	if !f.Exists() {
		return nil
	}
	err := os.Remove(f.Path)
	if errors.Is(err, fs.ErrNotExist) { // another run was quicker
		return nil
	}
	return f.explain(err)
}
