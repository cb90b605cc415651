package plan

import (
	"fmt"
	"strings"

	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

// choose finds what a setting names: by ID, or else by a name that only one has.
func choose[T any](items []T, wanted spec.Setting, kind string, identify func(T) cloud.Choice) (found T, err error) {
	matches := slice.Filter(items, func(item T) bool { return strings.EqualFold(identify(item).ID, wanted.Value) })
	if len(matches) == 0 {
		matches = slice.Filter(items, func(item T) bool { return identify(item).Name == wanted.Value })
	}
	names := slice.Set(slice.Map(items, func(item T) string { return identify(item).Name })...)
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		ids := slice.Map(matches, func(item T) string { return identify(item).ID })
		return found, fmt.Errorf("%s, which is the name of more than one %s; give one of the IDs %s", wanted, kind, some(ids))
	case len(names) == 0:
		return found, fmt.Errorf("%s, but the project has no such %s; see `openstack %s list`", wanted, kind, strings.TrimPrefix(kind, "external "))
	}
	return found, fmt.Errorf("%s, but there is no such %s; the cloud offers %s", wanted, kind, some(names))
}

// need is choose for something that the plan cannot do without.
func need[T any](p *planner, items []T, wanted spec.Setting, kind string, identify func(T) cloud.Choice) (T, bool) {
	found, err := choose(items, wanted, kind, identify)
	if err != nil {
		p.refuse("%w", err)
	}
	return found, err == nil
}

func named(variable, value string) spec.Setting {
	return spec.Setting{Variable: variable, Value: value}
}

func asChoice(c cloud.Choice) cloud.Choice { return c }

// some lists names for a message, and counts those that would make it too long.
func some(names []string) string {
	const most = 20
	text := strings.Join(slice.Map(names[:min(len(names), most)], cloud.Printable), ", ")
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return text
}
