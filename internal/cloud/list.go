package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"berth/internal/slice"
)

// list reads every page. It takes only the marker from a next link: links can drop the filters, or point at a host that
// must not get the token.
func list[T any](ctx context.Context, e endpoint, key string) (all []T, err error) {
	seen := map[string]bool{}
	for page, restarts := e, 0; ; {
		r, err := page.send(ctx, http.MethodGet, nil)
		if len(seen) > 0 && (isGone(err) || status(err) == http.StatusBadRequest) { // the last page's last item has just been deleted
			if restarts++; restarts > 25 {
				return nil, errors.New(err.Error()) // without its status, which would pass for a missing API
			}
			all, seen, page = nil, map[string]bool{}, e
			continue
		}
		if err != nil {
			return nil, err
		}
		items, err := member[[]T](r, key)
		if err != nil {
			return nil, err
		}
		if items == nil {
			return nil, fmt.Errorf("%s answered with null for the list of %s", e.name, key)
		}
		all = append(all, items...)
		marker := nextMarker(r, key)
		if marker == "" || len(items) == 0 {
			return all, nil
		}
		if seen[marker] {
			return nil, fmt.Errorf("%s keeps returning the same page of %s", e.name, key)
		}
		seen[marker], page = true, e.where("marker", marker)
	}
}

func nextMarker(r reply, key string) string {
	next, _ := member[string](r, "next") // Glance's form
	links, _ := member[[]struct{ Rel, Href string }](r, key+"_links")
	for _, link := range links {
		if link.Rel == "next" {
			next = link.Href
		}
	}
	_, query, _ := strings.Cut(next, "?")
	values, _ := url.ParseQuery(query)
	return values.Get("marker")
}

// A resource has a Meta.
type resource[T any] interface {
	*T
	meta() *Meta
}

// listMarked lists a Neutron or Octavia collection, and works out which items are ours.
func listMarked[T any, P resource[T]](ctx context.Context, e endpoint) ([]T, error) {
	if e.name == "Neutron" { // it skips work for fields that nobody asks for
		e = e.where("fields", jsonNames(reflect.TypeFor[T]())...)
	}
	items, err := list[T](ctx, e, strings.ReplaceAll(e.path[0], "-", "_"))
	return recognised[T, P](e.client, items), err
}

// recognised works out which items are ours, and puts the oldest first.
func recognised[T any, P resource[T]](c *Client, items []T) []T {
	for i := range items {
		c.recognise(P(&items[i]).meta())
	}
	slices.SortStableFunc(items, func(a, b T) int { return P(&a).meta().compareAge(*P(&b).meta()) })
	return items
}

// singular is the key that holds one item of a Neutron or Octavia collection.
func singular(collection endpoint) string {
	return strings.TrimSuffix(strings.ReplaceAll(collection.path[0], "-", "_"), "s")
}

// listOurs lists what has our marker. Filters are only an optimisation, so each item is checked again.
func listOurs[T any, P resource[T]](ctx context.Context, e endpoint) ([]T, error) {
	items, err := listMarked[T, P](ctx, e.where("project_id", e.client.project).where("description", e.client.marker()))
	return slice.Filter(items, func(item T) bool { return P(&item).meta().Ours }), err
}

// createNamed creates a marked resource in a Neutron or Octavia collection.
func createNamed[T any, P resource[T]](ctx context.Context, e endpoint, name string, body fields) (T, error) {
	key := singular(e)
	body["name"], body["description"] = name, e.client.marker()
	made, err := create(ctx, e, key, fields{key: body}, func(ctx context.Context) (*T, error) {
		items, err := listOurs[T, P](ctx, e)
		return slice.Find(items, func(item T) bool { return P(&item).meta().Name == name && !P(&item).meta().Leaving() }), err
	})
	if err == nil {
		e.client.recognise(P(&made).meta())
		e.client.rememberMarked(e, *P(&made).meta())
	}
	return made, err
}

func jsonNames(t reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("json"); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

// offered lists something that does not change during a run, and asks only once.
func offered[T any](ctx context.Context, e endpoint, key string) ([]T, error) {
	address, err := e.url()
	if known, ok := e.client.offers.Load(address); ok || err != nil {
		items, _ := known.([]T)
		return items, err
	}
	items, err := list[T](ctx, e, key)
	if err != nil {
		return nil, err
	}
	items = append([]T{}, items...) // nil would mean unknown
	e.client.offers.Store(address, items)
	return items, nil
}

// together runs tasks at once, and returns the first error.
func together(ctx context.Context, tasks ...func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, task := range tasks {
		group.Go(func() error { return task(ctx) })
	}
	return group.Wait()
}

// sparePatience is how long a run waits for a service that the cluster does not use.
const sparePatience = 3 * time.Second

// inBackground starts a read that may turn out not to be needed. If it is not, await gives up on it soon.
func inBackground(ctx context.Context, read func(context.Context) error) (await func(needed bool) error) {
	ctx, cancel := context.WithCancelCause(ctx)
	done := make(chan error, 1)
	go func() { done <- read(ctx) }()
	return func(needed bool) error {
		defer cancel(nil)
		if !needed {
			timer := time.AfterFunc(sparePatience, func() { cancel(errors.New("the service did not answer in time")) })
			defer timer.Stop()
		}
		return <-done
	}
}
