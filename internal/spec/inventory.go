package spec

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// This file reads an Ansible inventory for -f. It takes in the group_vars and host_vars that the playbooks read, and
// refuses Berth's variables anywhere else. plugins/action/cluster_variables.py does the same with Ansible's help.

const (
	groupVars = "group_vars"
	hostVars  = "host_vars"
	localhost = hostVars + "/localhost"

	// sourcesFile lists the sources of the last playbook run, if other -i than the folder gave it Berth's variables.
	sourcesFile = ".berth-sources"
)

// readOwners are the groups and the host whose variables are read, weakest first.
var readOwners = []string{groupVars + "/all", groupVars + "/" + Kubernetes, groupVars + "/" + ControlPlane, localhost}

// inventoryAround finds the inventory's folder, if the path is that folder or lies in its group_vars or host_vars.
// Both results are absolute.
func inventoryAround(path string) (folder, named string, found bool) {
	typed, _ := filepath.Abs(path)
	linked, _ := filepath.EvalSymlinks(typed)
	for _, named := range []string{typed, linked} {
		if hasVariables(named) {
			return named, named, true
		}
		for step := named; step != filepath.Dir(step); step = filepath.Dir(step) {
			if slices.Contains([]string{groupVars, hostVars}, filepath.Base(step)) && isFolder(step) {
				return filepath.Dir(step), named, true
			}
		}
	}
	return "", "", false
}

func hasVariables(folder string) bool {
	return folder != "" && (isFolder(filepath.Join(folder, groupVars)) || isFolder(filepath.Join(folder, hostVars)))
}

// A place is a file that sets variables.
type place struct {
	path      string
	owner     string // such as group_vars/all; empty in an inventory file
	hiddenBy  string // the file or folder of the same owner that Ansible reads instead
	variables Document
	problem   error // why the variables are not known
}

func (p place) isRead() bool { return slices.Contains(readOwners, p.owner) && p.hiddenBy == "" }

// An inventory is all the places of an Ansible inventory, in the order of its sources.
type inventory struct {
	folder string
	places []place
}

func parseInventory(path string) (Document, error) {
	folder, named, _ := inventoryAround(path)
	inv, err := readInventory(folder)
	if err != nil {
		return nil, err
	}
	merged := inv.merge()
	problems := []error{inv.checkNamed(named, merged)}
	for _, p := range inv.places {
		problems = append(problems, inv.check(p, merged))
	}
	inv.forgetUncertainRanges(merged)
	return merged, errors.Join(problems...)
}

func readInventory(folder string) (*inventory, error) {
	sources, err := sourcesOf(folder)
	if err != nil {
		return nil, err
	}
	inv := &inventory{folder: folder}
	for _, source := range sources {
		if _, err := os.Stat(source); err != nil {
			const gone = "the playbook was last run with -i %s too, which cannot be read; run it again with the right sources: %w"
			return nil, fmt.Errorf(gone, source, err)
		}
		inv.places = append(inv.places, inventoryFilesIn(source)...)
		if !isFolder(source) {
			source = filepath.Dir(source)
		}
		for _, kind := range []string{groupVars, hostVars} {
			places, err := placesIn(source, kind)
			if err != nil {
				return nil, err
			}
			inv.places = append(inv.places, places...)
		}
	}
	return inv, nil
}

func sourcesOf(folder string) (sources []string, err error) {
	text, err := ReadFile(filepath.Join(folder, sourcesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return []string{folder}, nil
	}
	if err != nil {
		return nil, err
	}
	unlinked, err := filepath.EvalSymlinks(folder)
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		switch {
		case line == "" || strings.HasPrefix(line, "#"):
		case filepath.IsLocal(line):
			sources = append(sources, filepath.Join(folder, line))
		default: // behind a link, .. is another folder
			sources = append(sources, filepath.Join(unlinked, line))
		}
	}
	return sources, err
}

// placesIn lists the files in a folder's group_vars or host_vars.
func placesIn(folder, kind string) (places []place, err error) {
	folder = filepath.Join(folder, kind)
	if !isFolder(folder) {
		return nil, nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		name, isOwner := ownerOf(path)
		if !isOwner {
			continue
		}
		hiddenBy := firstExisting(filepath.Join(folder, name))
		if hiddenBy == path {
			hiddenBy = ""
		}
		for _, p := range placesBelow(path) {
			p.owner = kind + "/" + name
			p.hiddenBy = hiddenBy
			places = append(places, p)
		}
	}
	return places, nil
}

// ownerOf gives the name of the group or host that a file or folder is for. A host's name may have dots.
func ownerOf(path string) (name string, isOwner bool) {
	name, extension := filepath.Base(path), filepath.Ext(path)
	switch {
	case strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~"):
		return "", false
	case slices.Contains(variableExtensions, extension):
		return strings.TrimSuffix(name, extension), true
	}
	return name, isFolder(path) || filepath.Base(filepath.Dir(path)) == hostVars && !slices.Contains(ignoredExtensions, extension)
}

// firstExisting gives the one path that Ansible reads, of all, all.yml, all.yaml and all.json.
func firstExisting(stem string) string {
	for _, extension := range variableExtensions {
		if _, err := os.Stat(stem + extension); err == nil {
			return stem + extension
		}
	}
	return ""
}

func placesBelow(path string) (places []place) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist): // a broken link, which Ansible passes over
		return nil
	case err != nil:
		return []place{{path: path, problem: err}}
	case info.Mode().IsRegular():
		return []place{readPlace(path)}
	case !info.IsDir():
		return nil
	}
	children, err := variableFilesIn(path)
	if err != nil {
		return []place{{path: path, problem: err}}
	}
	for _, child := range children {
		if !isFolder(child) || filepath.Ext(child) == "" {
			places = append(places, placesBelow(child)...)
		}
	}
	return places
}

func readPlace(path string) place {
	file, err := readTextFile(path)
	if err != nil {
		return place{path: path, problem: err}
	}
	variables, err := file.parse(ansibles)
	return place{path: path, variables: variables, problem: err}
}

// merge gives the variables of the places that are read, by Ansible's precedence.
func (inv *inventory) merge() Document {
	merged := Document{}
	for _, owner := range readOwners {
		for _, p := range inv.places {
			if p.owner == owner && p.isRead() {
				maps.Copy(merged, p.variables)
			}
		}
	}
	return merged
}

// checkNamed makes sure that what -f names is among what is read, and that it is for the same cluster.
func (inv *inventory) checkNamed(named string, merged Document) error {
	isKnown := isFolder(named)
	for _, p := range inv.places {
		if p.path != named && !strings.HasPrefix(p.path, named+string(filepath.Separator)) {
			continue
		}
		isKnown = true
		name, isNamed := p.variables[groupVarsName]
		isOnlyFile := p.path == named
		isOverridden := isNamed && p.isRead() && !sameValue(name, merged[groupVarsName])
		if isOverridden && (isOnlyFile || !inv.namesClusterIn(named, merged)) {
			const twoClusters = "%s is for the cluster %.80v, but the rest of the inventory overrides that with %.80v; give each cluster an inventory of its own"
			return fmt.Errorf(twoClusters, p.path, name, merged[groupVarsName])
		}
	}
	if !isKnown {
		return fmt.Errorf("%s lies in an inventory, but Ansible does not read it; give it a name that ends in .yml, or move it out", named)
	}
	return nil
}

// namesClusterIn tells whether a file in the folder gives the name that is in effect.
func (inv *inventory) namesClusterIn(folder string, merged Document) bool {
	return slices.ContainsFunc(inv.places, func(p place) bool {
		return strings.HasPrefix(p.path, folder+string(filepath.Separator)) && sameValue(p.variables[groupVarsName], merged[groupVarsName])
	})
}

// check refuses a place whose variables would be lost.
func (inv *inventory) check(p place, merged Document) error {
	own, _ := list(anyText).read(merged[ownVariablesName]) // Load reports a bad list
	relative, _ := filepath.Rel(inv.folder, p.path)
	ofReadOwner := slices.Contains(readOwners, p.owner)
	isEmpty := len(p.variables) == 0 && p.problem == nil
	switch {
	case ofReadOwner && p.hiddenBy != "" && !isEmpty:
		return fmt.Errorf("Ansible ignores %s because %s is there; move its variables into that", p.path, p.hiddenBy)
	case p.problem != nil && p.owner != "" && !ofReadOwner: // should it hold one of Berth's, the playbooks stop
		return nil
	case errors.Is(p.problem, errEncrypted) && slices.Contains(own, relative):
		return nil
	case errors.Is(p.problem, errEncrypted):
		return fmt.Errorf("%s %w; run the playbook, or if it holds none, list %s in %s", p.path, errEncrypted, relative, ownVariablesName)
	case p.problem != nil:
		return p.problem
	case p.owner == localhost && p.variables[apiPortVariable] != nil:
		return fmt.Errorf("%s sets %s, where kubespray does not see it; move it to group_vars/%s", p.path, apiPortVariable, Kubernetes)
	case p.isRead():
		return nil
	}
	var problems []error
	if lost := lostVariables(p.variables, merged, own); len(lost) > 0 {
		problems = append(problems, p.unread(lost))
	}
	if err := withoutEffect(p.variables, own); err != nil {
		problems = append(problems, fmt.Errorf("%s: %w", p.path, err))
	}
	return errors.Join(problems...)
}

func (p place) unread(names []string) error {
	reason := "where Berth does not read it"
	if p.owner == "" {
		reason = "but -f takes no variable from an inventory file"
	}
	return fmt.Errorf("%s sets %s, %s; move it to group_vars/all. %s", p.path, strings.Join(names, ", "), reason, ifItIsYours)
}

// lostVariables names those of Berth's variables that have another value, or none, among the ones in effect.
func lostVariables(variables, inEffect Document, own []string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		matters := isVariable(name) && !slices.Contains(rangeVariables, name) && !slices.Contains(own, name)
		effective, isSet := inEffect[name]
		isRepeated := isSet && sameValue(variables[name], effective)
		if matters && !isRepeated {
			names = append(names, name)
		}
	}
	return names
}

// sameValue also takes JSON's 3 and YAML's for the same.
func sameValue(a, b any) bool {
	if _, isUnknown := a.(unreadable); isUnknown {
		return false
	}
	return reflect.DeepEqual(a, b) || fmt.Sprint(a) == fmt.Sprint(b)
}

// forgetUncertainRanges keeps a default from being checked against, where an inventory file sets another range.
func (inv *inventory) forgetUncertainRanges(merged Document) {
	for _, name := range rangeVariables {
		_, isRead := merged[name]
		isInFile := slices.ContainsFunc(inv.places, func(p place) bool { return p.owner == "" && p.variables[name] != nil })
		if isInFile && !isRead {
			merged[name] = unreadable{problem: "is set in an inventory file"}
		}
	}
}

// checkAgainstInventoryBeside refuses a file in an inventory's folder that has only a part of that cluster's variables.
func checkAgainstInventoryBeside(path string, document Document) error {
	absolute, _ := filepath.Abs(path)
	folder := filepath.Dir(absolute)
	if !hasVariables(folder) {
		return nil
	}
	inv, err := readInventory(folder)
	if err != nil {
		return err
	}
	given := maps.Clone(document)
	if !document.isGroupVars() {
		for _, o := range Options() {
			given[o.GroupVar] = document[o.Name]
		}
	}
	merged := inv.merge()
	isForAnother := merged.isGroupVars() && !sameValue(merged[groupVarsName], given[groupVarsName])
	isUnrelated := !merged.isGroupVars() && !document.isGroupVars()
	lost := lostVariables(merged, given, nil)
	if sameValue(merged[apiPortVariable], DefaultAPIPort) { // as in kubespray's sample
		lost = slices.DeleteFunc(lost, func(name string) bool { return name == apiPortVariable })
	}
	if isForAnother || isUnrelated || len(lost) == 0 {
		return nil
	}
	const partial = "%s lies in an inventory whose variables also set %s; move its variables to group_vars/all, and name the inventory with -f %s"
	return fmt.Errorf(partial, path, strings.Join(lost, ", "), folder)
}
