package cloud

import (
	"context"
	"sync"
	"time"
)

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pause):
		return nil
	}
}

// pace is the pause between looks: short for what ends in moments, and growing for what takes minutes.
func pace(waited time.Duration) time.Duration {
	if waited < 3*time.Second {
		return 100 * time.Millisecond
	}
	return min(300*time.Millisecond+waited/100, 3*time.Second)
}

// pollFor looks at once, and then until done or out of patience.
func pollFor(ctx context.Context, patience time.Duration, done func(context.Context) (bool, error)) (bool, error) {
	for started := time.Now(); ; {
		if ok, err := done(ctx); ok || err != nil || time.Since(started) >= patience {
			return ok, err
		}
		if err := sleep(ctx, pace(time.Since(started))); err != nil {
			return false, err
		}
	}
}

// poll looks until done, or until the run ends.
func poll(ctx context.Context, done func(context.Context) (bool, error)) error {
	_, err := pollFor(ctx, 1<<62, done)
	return err
}

// A poller lets any number of waiting steps share one list request.
type poller[T any] struct {
	look func(context.Context) (T, error)
	rest func(T) time.Duration // how long nothing can end that matters, given what was seen

	mutex   sync.Mutex
	next    *round[T]
	looking sync.Mutex
	rested  time.Time // when the next look may start
}

type round[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// fresh returns the result of a look that starts after this call.
func (p *poller[T]) fresh(ctx context.Context) (T, error) {
	p.mutex.Lock()
	r, leads := p.next, p.next == nil
	if leads {
		r = &round[T]{done: make(chan struct{})}
		p.next = r
	}
	p.mutex.Unlock()
	if leads {
		p.lead(ctx, r)
	}
	<-r.done
	return r.value, r.err
}

func (p *poller[T]) lead(ctx context.Context, r *round[T]) {
	defer close(r.done)
	p.looking.Lock()
	defer p.looking.Unlock()
	const gather = 5 * time.Millisecond // steps that one reply woke then share the next look
	r.err = sleep(ctx, max(time.Until(p.rested), gather))
	p.mutex.Lock()
	p.next = nil
	p.mutex.Unlock()
	if r.err == nil {
		started := time.Now()
		r.value, r.err = p.look(ctx)
		// A list costs the cloud more when it is long or the cloud is busy, and then we ask less often.
		p.rested = time.Now().Add(min(time.Since(started)+p.rest(r.value), 3*time.Second))
	}
}

func (c *Client) makePollers() {
	// A run ends with its last server, so there is no hurry while many are unfinished.
	servers := func(restForEach time.Duration, status ...string) *poller[map[string]bool] {
		return &poller[map[string]bool]{
			look: func(ctx context.Context) (map[string]bool, error) { return c.serverIDs(ctx, status...) },
			rest: func(ids map[string]bool) time.Duration { return time.Duration(len(ids)) * restForEach },
		}
	}
	c.building, c.active, c.listed = servers(200*time.Millisecond, "BUILD"), servers(0, "ACTIVE"), servers(20*time.Millisecond)
	c.volumes = &poller[[]Volume]{look: c.listVolumes, rest: func([]Volume) time.Duration { return 0 }}
}
