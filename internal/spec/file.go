package spec

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ParseFile parses a JSON or YAML file, or the files of a folder that Ansible would read as a group's, later ones winning.
func ParseFile(path string) (Document, error) {
	path = ExpandHome(path)
	entries, err := os.ReadDir(path)
	if err != nil {
		return parseOneFile(path)
	}
	merged := Document{}
	for _, entry := range entries {
		name := entry.Name()
		if name[0] == '.' || strings.HasSuffix(name, "~") || !slices.Contains([]string{"", ".yml", ".yaml", ".json"}, filepath.Ext(name)) {
			continue
		}
		file := filepath.Join(path, name)
		if info, err := os.Stat(file); err == nil && info.IsDir() { // merging could mix groups, or clusters
			return nil, fmt.Errorf("%s has the folder %s, which may hold Berth's variables; name one file with -f, or a folder of files such as group_vars/all", path, name)
		}
		if text, err := ReadFile(file); err == nil && strings.HasPrefix(string(text), "$ANSIBLE_VAULT;") {
			return nil, fmt.Errorf("%s is encrypted and may hold Berth's variables; name one file with -f, or run the playbook", file)
		}
		document, err := parseOneFile(file)
		if err != nil {
			return nil, err
		}
		maps.Copy(merged, document)
	}
	return merged, nil
}

func parseOneFile(path string) (Document, error) {
	parse := ParseYAML
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json":
		parse = ParseJSON
	case ".tfvars":
		return nil, fmt.Errorf("%s is Terraform's; turn it into YAML with `berth convert %s`", path, path)
	}
	text, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	document, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return document, nil
}

// ReadFile reads a text file of limited size.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(ExpandHome(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := ReadText(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// ExpandHome resolves a leading ~/, as a shell would have.
func ExpandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return path
}
