package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// An Option is one variable: its names, its documentation and the field that it fills.
type Option struct {
	Shape
	Name     string
	GroupVar string // its name in group_vars; empty if only the playbooks themselves may set it
	Default  string // as a user would type it; empty if there is none, or if Help explains it
	Help     string
	Section  string
	set      func(value any) error
}

func option[T any](name string, field *T, r reader[T], fallback, help string) Option {
	return Option{Shape: r.Shape, Name: name, GroupVar: name, Default: fallback, Help: help, set: func(value any) (err error) {
		*field, err = r.read(value)
		return err
	}}
}

func (o Option) spelled(groupVar string) Option {
	o.GroupVar = groupVar
	return o
}

// Options lists every variable, in the order of the documentation.
func Options() []Option { return new(input).options() }

// A problem is something wrong with the value at a path such as k8s_nodes.a.flavor.
type problem struct {
	path string
	err  error
}

func (p problem) Error() string { return p.path + " " + p.err.Error() }

// within puts a step in front of the path of every problem in err.
func within(step string, err error) error {
	switch err := err.(type) { //nolint:errorlint // the tree's own shape is wanted, not what it wraps
	case nil:
		return nil
	case problem:
		return problem{step + err.path, err.err}
	case interface{ Unwrap() []error }:
		var problems []error
		for _, each := range err.Unwrap() {
			problems = append(problems, within(step, each))
		}
		return errors.Join(problems...)
	}
	return problem{step, err}
}

// assign fills the options from values, and returns all that is wrong with them.
func assign(options []Option, values map[string]any) error {
	var problems []error
	names := make([]string, len(options))
	for i, o := range options {
		names[i] = o.Name
		value := values[o.Name]
		if unset(value) {
			value = o.Default
		}
		if !unset(value) {
			problems = append(problems, within(o.Name, o.set(value)))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch {
		case slices.Contains(names, key):
		case len(problems) > len(options)+maxProblems:
			return errors.Join(problems...)
		default:
			problems = append(problems, problem{printable(key), fmt.Errorf("is not an option; the nearest is %s", Nearest(key, names))})
		}
	}
	return errors.Join(problems...)
}

const maxProblems = 100

// Nearest returns the name that word most resembles.
func Nearest(word string, names []string) string {
	word = fmt.Sprintf("%.80s", canonical(word))
	best, bestScore := "", -1.0
	for _, name := range names {
		if score := levenshtein.Match(word, name, nil); score > bestScore {
			best, bestScore = name, score
		}
	}
	return best
}

func canonical(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
}

// decode reads a document in either spelling: the module's, or that of group_vars.
func decode(document Document, overrides []Document) (*input, error) {
	in := &input{}
	options := in.options()
	values := map[string]any{}
	others := Document{}
	isGroupVars := document.isGroupVars()
	for key, value := range document {
		switch i := slices.IndexFunc(options, func(o Option) bool { return o.GroupVar == key && key != "" }); {
		case strings.HasPrefix(key, ansiblePrefix):
		case !isGroupVars:
			values[key] = value
		case i >= 0:
			values[options[i].Name] = value
		default:
			others[key] = value
		}
	}
	if own, isSet := values[certificateNamesVariable]; isGroupVars && isSet && unset(own) {
		values[certificateNamesVariable] = []any{} // even null hides the list in hosts.yml
	}
	var conflict error
	for _, override := range overrides {
		for key, value := range override {
			if given := strings.TrimSpace(fmt.Sprint(values[key])); key == "cluster_name" && !unset(value) && !unset(values[key]) && given != value {
				conflict = fmt.Errorf("the input is for the cluster %.80q, but --cluster-name (or BERTH_CLUSTER_NAME) is %q; remove one", given, value)
			}
			if !unset(value) {
				values[key] = value
			}
		}
	}
	problems := errors.Join(conflict, assign(options, values), checkName(values["cluster_name"], isGroupVars))
	otherNames := slices.AppendSeq(in.otherVariables, maps.Keys(others))
	return in, errors.Join(problems, withoutEffect(others, in.ownVariables), nearMisses(otherNames, in.ownVariables))
}

func checkName(name any, isGroupVars bool) error {
	switch {
	case unset(name) && isGroupVars:
		return errors.New(groupVarsName + " is required")
	case unset(name):
		return errors.New("cluster_name is required (in group_vars, " + groupVarsName + ")")
	case strings.TrimSpace(fmt.Sprint(name)) == "cluster.local":
		return errors.New("the cluster's name is cluster.local, which is kubespray's DNS domain; give it one of its own with " + groupVarsName)
	}
	return nil
}
