// Package slice has the few list operations that the standard library lacks.
package slice

import "slices"

// Find returns the first item that matches, or nil.
func Find[T any](items []T, matches func(T) bool) *T {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return &items[i]
	}
	return nil
}

// Filter returns the items that match.
func Filter[T any](items []T, matches func(T) bool) (kept []T) {
	for _, item := range items {
		if matches(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Map converts each item.
func Map[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Set returns the distinct texts, sorted, without the empty one.
func Set(texts ...string) []string {
	set := Filter(texts, func(text string) bool { return text != "" })
	slices.Sort(set)
	return slices.Compact(set)
}

// PreferFirst moves the items that pass the first test to the front, then those that pass the next.
func PreferFirst[T any](items []T, tests ...func(T) bool) []T {
	if len(tests) == 0 {
		return items
	}
	rest := Filter(items, func(item T) bool { return !tests[0](item) })
	return append(Filter(items, tests[0]), PreferFirst(rest, tests[1:]...)...)
}
