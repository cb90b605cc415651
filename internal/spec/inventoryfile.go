package spec

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file finds the variables that an inventory's lists of hosts and groups set. It does not work out whom they
// apply to, which is Ansible's job, so they are never taken in.

// Ansible passes over these in an inventory's folder, with the ansible.cfg that comes with Berth.
var (
	ignoredFolders    = []string{groupVars, hostVars, "vars_plugins", "artifacts", "credentials"}
	ignoredExtensions = []string{".orig", ".bak", ".cfg", ".retry", ".pyc", ".pyo", ".creds", ".gpg", ".md"}
)

var inventoryExtensions = []string{"", ".yml", ".yaml", ".json", ".ini", ".toml", ".txt"}

func inventoryFilesIn(source string) (places []place) {
	root := source
	if isFolder(source) {
		root += string(filepath.Separator) // so that a link is followed
	}
	// What cannot be read is no inventory to Ansible either.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		isIgnored := path != root && (strings.HasPrefix(entry.Name(), ".") || slices.Contains(ignoredFolders, entry.Name()))
		isFile := entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink
		mayBeInventory := path == root || slices.Contains(inventoryExtensions, filepath.Ext(path)) && !strings.HasSuffix(path, "~")
		switch {
		case isIgnored && entry.IsDir():
			return fs.SkipDir
		case !isIgnored && isFile && mayBeInventory:
			places = append(places, inventoryFilePlaces(path)...)
		}
		return nil
	})
	return places
}

func inventoryFilePlaces(path string) (places []place) {
	file, err := readTextFile(path)
	isProgram := bytes.HasPrefix(file.text, []byte("#!"))
	isBerths := bytes.HasPrefix(file.text, []byte("# Written by Berth"))
	if err != nil || isProgram || isBerths {
		return nil
	}
	if file.isEncrypted() {
		return []place{{path: path, problem: errEncrypted}}
	}
	var sets []Document
	groups, err := file.parse(ansibles)
	switch {
	case err == nil:
		sets = variablesOfGroups(groups)
	case !slices.Contains([]string{".yml", ".yaml", ".json"}, filepath.Ext(path)):
		sets = []Document{assignments(file.text)}
	}
	for _, variables := range sets {
		places = append(places, place{path: path, variables: variables})
	}
	return places
}

// variablesOfGroups walks an inventory in YAML or JSON.
func variablesOfGroups(groups map[string]any) (sets []Document) {
	for _, group := range groups {
		parts := asMapping(group)
		sets = append(sets, asMapping(parts["vars"]))
		for _, host := range asMapping(parts["hosts"]) {
			sets = append(sets, asMapping(host))
		}
		sets = append(sets, variablesOfGroups(asMapping(parts["children"]))...)
	}
	return sets
}

func asMapping(value any) map[string]any {
	if repeated, isRepeated := value.(unreadable); isRepeated {
		value = repeated.hidden
	}
	mapping, _ := value.(map[string]any)
	return mapping
}

var assignment = regexp.MustCompile(`(?:^|[\s{,])(\w+)\s*=\s*(\S*)`)

// assignments finds each name=value in an inventory in INI or TOML.
func assignments(text []byte) Document {
	variables := Document{}
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		if strings.HasPrefix(strings.TrimSpace(line), ";") {
			continue
		}
		for _, match := range assignment.FindAllStringSubmatch(line, -1) {
			name := match[1]
			var value any = strings.Trim(match[2], `"'`)
			if earlier, isRepeated := variables[name]; isRepeated && earlier != value {
				value = unreadable{problem: "has several values"}
			}
			variables[name] = value
		}
	}
	return variables
}
