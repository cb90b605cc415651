package cloud

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"berth/internal/slice"
)

// The lock is an empty security group. Whoever creates one and then finds no other holds it. That works from an empty
// project and across users; nothing in OpenStack that is truly unique does.
const (
	lease      = 25 * time.Second
	renewEvery = 5 * time.Second
	leaseSlack = 3 * time.Second // the cloud's times are whole seconds, and a write may be under way
)

// LockCost is what the lock counts against quotas: itself, and the usual template rules.
var LockCost = map[string]int{SecurityGroups: 1, SecurityGroupRules: 2}

// ErrNoLock means that quota or policy forbids the lock.
var ErrNoLock = errors.New("the lock cannot be created")

func isLock(m Meta) bool { return strings.HasPrefix(m.Name, lockPrefix) }

// rival deletes expired locks, and returns the holder of a live one that is not ours, if any.
func (c *Client) rival(ctx context.Context, ownID string) (holder string, err error) {
	groups, err := listOurs[SecurityGroup](ctx, c.locks.at("security-groups"))
	for _, lock := range slice.Filter(groups, func(g SecurityGroup) bool { return isLock(g.Meta) && g.ID != ownID }) {
		expired, err := c.hasExpired(ctx, lock)
		if err == nil && expired {
			err = c.locks.at("security-groups", lock.ID).delete(ctx)
		} else {
			holder, _, _ = strings.Cut(strings.TrimPrefix(lock.Name, lockPrefix), " #")
			holder = "the run by " + Printable(holder)
		}
		if err != nil {
			return "", err
		}
	}
	return holder, err
}

// AwaitUnlocked waits until nobody holds the lock, telling waiting for whom.
func (c *Client) AwaitUnlocked(ctx context.Context, waiting func(holder string)) error {
	for last := ""; ; {
		holder, err := c.rival(ctx, "")
		if err != nil || holder == "" {
			return err
		}
		if holder != last {
			waiting(holder)
		}
		if last, err = holder, sleep(ctx, time.Second/2+rand.N(time.Second/2)); err != nil { //nolint:gosec // jitter
			return fmt.Errorf("waiting for %s: %w", holder, err)
		}
	}
}

// A Lock is held until it is released. Its context ends early if it cannot be renewed.
type Lock struct {
	Context context.Context //nolint:containedctx // it is the lock's lifetime
	Release func() error
}

// Lock takes the cluster's lock, waiting for any other holder.
func (c *Client) Lock(ctx context.Context, holder string, waiting func(holder string)) (*Lock, error) {
	for {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		asked := time.Now()
		group, err := c.createLock(ctx, holder)
		if c.lockForbidden(ctx, err) {
			return c.withoutLock(ctx, err, waiting)
		} else if err != nil {
			return nil, fmt.Errorf("taking the lock: %w", err)
		}
		lock := c.hold(ctx, group, asked)
		rival, err := c.rival(lock.Context, group.ID)
		if err == nil && rival == "" {
			return lock, nil
		}
		if err = errors.Join(err, lock.Release()); err == nil {
			err = sleep(ctx, rand.N(time.Second)) //nolint:gosec // jitter, so that two who collided do not again
		}
		if err == nil {
			err = c.AwaitUnlocked(ctx, waiting)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (c *Client) createLock(ctx context.Context, holder string) (SecurityGroup, error) {
	name := fmt.Sprintf("%s%.150s #%x", lockPrefix, holder, rand.Uint64()) //nolint:gosec // only has to differ
	// An interrupt must not abandon this request, or the lock would be left behind.
	patient, done := lingering(ctx)
	defer done()
	lock, err := createNamed[SecurityGroup](patient, c.locks.at("security-groups"), name, fields{})
	if unavailable(err) { // one such answer may be a proxy's
		return createNamed[SecurityGroup](patient, c.locks.at("security-groups"), name, fields{})
	}
	return lock, err
}

// lockForbidden tells whether it is the cloud's quota or policy that refuses the lock, or its lack of security groups.
func (c *Client) lockForbidden(ctx context.Context, err error) bool {
	return forbidden(err) || isKind(err, "OverQuota") || isGone(err) && c.neutronLacks(ctx, "security-group")
}

// withoutLock still waits for a holder, who may have the last of the quota.
func (c *Client) withoutLock(ctx context.Context, why error, waiting func(string)) (*Lock, error) {
	if err := c.AwaitUnlocked(ctx, waiting); err != nil && !c.neutronLacks(ctx, "security-group") {
		return nil, err
	}
	return nil, fmt.Errorf("%w: %w", ErrNoLock, why)
}

// lingering returns a context that ends a few seconds after its parent.
func lingering(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(5*time.Second, func() { cancel(context.Cause(parent)) }) })
	return ctx, func() { stop(); cancel(nil) }
}

// hold renews the lock by renaming it, until it is released. A slow renewal only pauses writes: a rival deletes an expired
// lock before it goes on, so a renewal that succeeds shows that there was none.
func (c *Client) hold(parent context.Context, group SecurityGroup, renewed time.Time) *Lock {
	ctx, cancel := context.WithCancelCause(parent)
	e := c.locks.at("security-groups", group.ID)
	extend := func(from time.Time) { c.leaseEnd.Store(new(from.Add(lease - leaseSlack))) }
	extend(renewed)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		patient, done := lingering(ctx) // so that no renewal is still on its way when the run has ended
		defer done()
		for renewal := 1; sleep(ctx, time.Until(renewed.Add(renewEvery))) == nil; renewal++ {
			err := retry(ctx, func() error {
				renewed = time.Now()
				_, err := e.once(patient, http.MethodPut, fields{"security_group": fields{"name": fmt.Sprintf("%s.%d", group.Name, renewal)}})
				if err != nil && c.leaseLapsed() {
					return final(err)
				}
				return err
			})
			if err == nil {
				extend(renewed)
			} else if isGone(err) || c.leaseLapsed() {
				cancel(fmt.Errorf("the lock could not be renewed, so another run may have taken over: %s", err.Error()))
			}
		}
	})
	return &Lock{ctx, func() error {
		cancel(nil)
		renewing.Wait()
		c.leaseEnd.Store(nil)
		patient, done := lingering(parent)
		defer done()
		return e.delete(patient)
	}}
}

func (c *Client) leaseLapsed() bool {
	end := c.leaseEnd.Load()
	return end != nil && time.Now().After(*end)
}

// awaitLease holds a write back while the lock may have expired.
func (c *Client) awaitLease(ctx context.Context) error {
	return poll(ctx, func(context.Context) (bool, error) { return !c.leaseLapsed(), nil })
}
