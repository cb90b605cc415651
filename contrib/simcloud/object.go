package simcloud

import (
	"encoding/json"
	"slices"
	"strings"
)

// Object is a JSON object: a resource, a request's body or a reply. Its
// accessors give the zero value for a key that is absent or of another type.
type Object map[string]any

// ID returns the resource's ID.
func (o Object) ID() string { return o.Str("id") }

// Str returns the string at key.
func (o Object) Str(key string) string {
	s, _ := o[key].(string)
	return s
}

// Bool returns the boolean at key.
func (o Object) Bool(key string) bool {
	b, _ := o[key].(bool)
	return b
}

// Int returns the number at key.
func (o Object) Int(key string) int {
	switch n := o[key].(type) {
	case int:
		return n
	case float64:
		return int(n)
	}
	return 0
}

// Obj returns the object at key.
func (o Object) Obj(key string) Object { return asObject(o[key]) }

// Objs returns the list of objects at key.
func (o Object) Objs(key string) []Object { return asList(o[key], asObject) }

// Strs returns the list of strings at key.
func (o Object) Strs(key string) []string {
	return asList(o[key], func(item any) string {
		s, _ := item.(string)
		return s
	})
}

// String returns the object as JSON.
func (o Object) String() string {
	text, err := json.Marshal(map[string]any(o))
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func (o Object) has(key string) bool {
	_, ok := o[key]
	return ok
}

// public returns a copy without the keys that start with an underscore, which
// hold what a service knows and does not tell. Given fields, it keeps only those.
func (o Object) public(fields ...string) Object {
	shown := make(Object, len(o))
	for key, value := range o {
		if !strings.HasPrefix(key, "_") && (len(fields) == 0 || slices.Contains(fields, key)) {
			shown[key] = value
		}
	}
	return shown
}

func asObject(value any) Object {
	switch o := value.(type) {
	case Object:
		return o
	case map[string]any:
		return o
	}
	return nil
}

func asList[T any](value any, convert func(any) T) []T {
	if typed, ok := value.([]T); ok {
		return typed
	}
	items, _ := value.([]any)
	list := make([]T, len(items))
	for i, item := range items {
		list[i] = convert(item)
	}
	return list
}

// A table holds the resources of one kind in the order that their service lists them.
type table struct {
	rows   []Object
	ids    []string // of the rows
	byID   map[string]Object
	sortID bool // Neutron lists by ID; the others by age
}

func (t *table) add(o Object) Object {
	if t.byID == nil {
		t.byID = map[string]Object{}
	}
	t.byID[o.ID()] = o
	at := len(t.rows)
	if t.sortID {
		at, _ = slices.BinarySearch(t.ids, o.ID())
	}
	t.rows, t.ids = slices.Insert(t.rows, at, o), slices.Insert(t.ids, at, o.ID())
	return o
}

func (t *table) remove(id string) {
	delete(t.byID, id)
	if at := slices.Index(t.ids, id); at >= 0 {
		t.rows, t.ids = slices.Delete(t.rows, at, at+1), slices.Delete(t.ids, at, at+1)
	}
}

func (t *table) where(key, value string) []Object {
	return filter(t.rows, func(row Object) bool { return row.Str(key) == value })
}

func filter[T any](items []T, keep func(T) bool) []T {
	kept := []T{}
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func without(items []string, unwanted string) []string {
	return filter(items, func(item string) bool { return item != unwanted })
}

func ids(objects []Object) []string {
	list := make([]string, len(objects))
	for i, o := range objects {
		list[i] = o.ID()
	}
	return list
}

func publicAll(objects []Object, fields ...string) []Object {
	shown := make([]Object, len(objects))
	for i, o := range objects {
		shown[i] = o.public(fields...)
	}
	return shown
}
