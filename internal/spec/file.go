package spec

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ParseFile parses what -f names: a JSON or YAML file, or a folder of them, later ones winning.
// A path inside an Ansible inventory stands for all of that inventory's variables.
func ParseFile(path string) (Document, error) {
	path = ExpandHome(path)
	if strings.EqualFold(filepath.Ext(path), ".tfvars") {
		return nil, fmt.Errorf("%s is Terraform's; turn it into YAML with `berth convert %s`", path, path)
	}
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	parse := parseAlone
	if _, _, isInside := inventoryAround(path); isInside {
		parse = parseInventory
	}
	document, err := parse(path)
	if err != nil {
		return nil, flatten(err)
	}
	return document, flatten(document.checkForCommands())
}

// parseAlone parses a file or folder that is not part of an inventory's variables.
func parseAlone(path string) (Document, error) {
	paths := []string{path}
	if isFolder(path) {
		var err error
		if paths, err = variableFilesIn(path); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(paths, isFolder); i >= 0 { // merging could mix groups, or clusters
			const nested = "%s has the folder %s, which may hold Berth's variables; name one file with -f, or a folder of files such as group_vars/all"
			return nil, fmt.Errorf(nested, path, filepath.Base(paths[i]))
		}
	}
	var files []textFile
	for _, path := range paths {
		file, err := readTextFile(path)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	document, err := merge(files, ansibles)
	if err == nil && !document.isGroupVars() {
		document, err = merge(files, berths)
	}
	if err != nil {
		return nil, err
	}
	return document, checkAgainstInventoryBeside(path, document)
}

func merge(files []textFile, d dialect) (Document, error) {
	merged := Document{}
	for _, file := range files {
		document, err := file.parse(d)
		if err != nil {
			return nil, err
		}
		maps.Copy(merged, document)
	}
	return merged, nil
}

var variableExtensions = []string{"", ".yml", ".yaml", ".json"} // in the order in which Ansible tries them

// variableFilesIn lists the files and folders that Ansible would look at, in its order.
func variableFilesIn(folder string) (paths []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		name := entry.Name()
		isHidden := strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~")
		if !isHidden && slices.Contains(variableExtensions, filepath.Ext(name)) {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// A textFile is read once, since it may be a pipe.
type textFile struct {
	path string
	text []byte
}

func readTextFile(path string) (textFile, error) {
	text, err := ReadFile(path)
	return textFile{path, text}, err
}

var errEncrypted = errors.New("is encrypted and may hold Berth's variables")

func (f textFile) isEncrypted() bool { return bytes.HasPrefix(f.text, []byte("$ANSIBLE_VAULT;")) }

func (f textFile) parse(d dialect) (document Document, err error) {
	switch {
	case f.isEncrypted():
		return nil, fmt.Errorf("%s %w; name a file that is not, or run the playbook", f.path, errEncrypted)
	case strings.EqualFold(filepath.Ext(f.path), ".json"):
		document, err = parseJSONObject(f.text)
		if d == ansibles {
			markTemplates(map[string]any(document))
		}
	default:
		document, err = parseYAMLMapping(f.text, d)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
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
