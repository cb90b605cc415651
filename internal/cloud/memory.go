package cloud

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// A memory holds what this run has made or seen of the cluster. Lists can lag or come short, and taking a resource for
// gone means making it again or leaving it behind.
type memory struct {
	mutex      sync.Mutex
	collection map[string]string // by the resource's ID
}

func (m *memory) remember(collection, resourceID string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.collection == nil {
		m.collection = map[string]string{}
	}
	m.collection[resourceID] = collection
}

func (m *memory) forget(resourceID string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	delete(m.collection, resourceID)
}

// known returns the IDs in a collection.
func (m *memory) known(collection string) (ids []string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, resourceID := range slices.Sorted(maps.Keys(m.collection)) {
		if m.collection[resourceID] == collection {
			ids = append(ids, resourceID)
		}
	}
	return ids
}

// recall asks by ID for those of the known resources that a list lacks, and returns the ones that are still there.
func recall[T any](ctx context.Context, collection endpoint, key string, known []string, listed []T, idOf func(T) string) (missed []T, err error) {
	inList := map[string]bool{}
	for _, item := range listed {
		inList[idOf(item)] = true
	}
	for _, resourceID := range known {
		if inList[resourceID] {
			continue
		}
		item, err := get[T](ctx, collection.at(collection.path[0], resourceID), key)
		switch {
		case isGone(err):
			collection.client.memory.forget(resourceID)
		case err != nil:
			return nil, err
		default:
			missed = append(missed, item)
		}
	}
	return missed, nil
}

// observeMarked is listMarked for a list that is to hold all of the cluster's resources of its kind.
func observeMarked[T any, P resource[T]](ctx context.Context, e endpoint) ([]T, error) {
	items, err := listMarked[T, P](ctx, e)
	if err != nil {
		return nil, err
	}
	missed, err := recall(ctx, e, singular(e), e.client.memory.known(e.path[0]), items, func(item T) string { return P(&item).meta().ID })
	items = recognised[T, P](e.client, append(items, missed...))
	for _, item := range items {
		if m := P(&item).meta(); m.Ours {
			e.client.rememberMarked(e, *m)
		}
	}
	return items, err
}

// rememberMarked passes over locks, which come and go.
func (c *Client) rememberMarked(collection endpoint, m Meta) {
	if !isLock(m) {
		c.memory.remember(collection.path[0], m.ID)
	}
}
