package cloud

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"berth/internal/spec"

	"go.yaml.in/yaml/v3"
)

// configFolders are where the openstack client looks for its files, in its order.
func configFolders() []string {
	platformFolder, _ := os.UserConfigDir() // it fails only without a home, where there is nothing to find
	return []string{
		".",
		filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), platformFolder), "openstack"),
		filepath.Join(os.Getenv("HOME"), ".config", "openstack"),
		filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg"), "openstack"),
		"/etc/openstack",
	}
}

// findConfig returns the first file of this name in the folders, or nothing.
func findConfig(name string, folders ...string) string {
	for _, folder := range folders {
		for _, ending := range []string{".yaml", ".yml", ".json"} {
			path := filepath.Join(folder, name+ending)
			if _, err := os.Stat(path); err == nil {
				return path
			}
		}
	}
	return ""
}

// A mapping keeps YAML nodes, so that a password such as 0123 stays as typed.
type mapping map[string]yaml.Node

// readConfig returns the entries under one key of a file. An empty path has none.
func readConfig(path, key string) (mapping, error) {
	if path == "" {
		return nil, nil
	}
	raw, err := os.ReadFile(spec.ExpandHome(path))
	if err != nil {
		return nil, fmt.Errorf("reading the login: %w", err)
	}
	var file, entries mapping
	if err := yaml.Unmarshal(raw, &file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, invalidYAML(err))
	}
	node := file[key]
	if err := node.Decode(&entries); err != nil {
		return nil, fmt.Errorf("%s: %w", path, invalidYAML(err))
	}
	return entries, nil
}

// readLayer returns one entry of a file, which is empty if the file lacks it.
func readLayer(path, key, name string) (l layer, found bool, err error) {
	entries, err := readConfig(path, key)
	if err != nil {
		return l, false, err
	}
	node, found := entries[name]
	l, err = decodeLayer(node)
	if err != nil {
		return l, false, fmt.Errorf("%s: %w", path, err)
	}
	return l, found, nil
}

var lineNumber = regexp.MustCompile(`line \d+`)

// invalidYAML keeps only the line of the parser's error, whose text can quote a password.
func invalidYAML(err error) error {
	return fmt.Errorf("not valid YAML (%s); check its indentation, give each key once, and quote values with special characters",
		cmp.Or(lineNumber.FindString(err.Error()), "line unknown"))
}
