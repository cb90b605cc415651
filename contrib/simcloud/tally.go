package simcloud

import "sync"

// A tally counts work under way. Unlike a sync.WaitGroup, it may rise from zero while somebody waits.
type tally struct {
	mu      sync.Mutex
	changed sync.Cond
	count   int
}

func (t *tally) add(change int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count += change
	t.changed.Broadcast()
}

func (t *tally) awaitZero() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.changed.L = &t.mu; t.count > 0; {
		t.changed.Wait()
	}
}
