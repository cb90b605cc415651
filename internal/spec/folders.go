package spec

import "path/filepath"

// FoldersOf returns the folders that go with what -f names: its own, and that of the inventory which it is a part of.
func FoldersOf(path string) []string {
	path = ExpandHome(path)
	folders := []string{path}
	if !isFolder(path) {
		folders = []string{filepath.Dir(path)}
	}
	if inventory, _, found := inventoryAround(path); found {
		folders = append(folders, inventory)
	}
	return folders
}
