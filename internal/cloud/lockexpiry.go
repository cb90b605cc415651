package cloud

import (
	"context"
	"net/http"
	"strings"
	"time"
)

// This file judges whether another run's lock has expired. Deleting a live one would let two runs write at once, so no
// two clocks are ever compared for the verdict.

// A sighting is a lock as it was first seen with one name. Its holder changes the name at each renewal.
type sighting struct {
	name      string
	at        time.Time
	witnessed bool
}

func (c *Client) hasExpired(ctx context.Context, lock SecurityGroup) (bool, error) {
	r, err := c.locks.at("security-groups", lock.ID).send(ctx, http.MethodGet, nil)
	if err == nil {
		lock, err = member[SecurityGroup](r, "security_group")
	}
	if err != nil && !isGone(err) {
		return false, err
	}
	if c.sightings == nil {
		c.sightings = map[string]*sighting{}
	}
	seen := c.sightings[lock.ID]
	if seen == nil {
		seen = &sighting{}
		c.sightings[lock.ID] = seen
	}
	if seen.name != lock.Name {
		seen.name, seen.at = lock.Name, time.Now()
	}
	if time.Since(seen.at) > lease {
		return true, nil
	}
	// The reply's date may be a proxy's, or this machine's. It only tells whether the quick way is worth trying.
	renewed, stamped := neutronTime(lock.Updated)
	if !stamped || seen.witnessed || r.date.Sub(renewed) <= lease {
		return false, nil
	}
	seen.witnessed = true
	return c.witnessExpiry(ctx, lock)
}

// witnessExpiry reads Neutron's own clock off a lock that it makes for a moment.
func (c *Client) witnessExpiry(ctx context.Context, lock SecurityGroup) (bool, error) {
	witness, err := c.createLock(ctx, "a run that checks the lock")
	if c.lockForbidden(ctx, err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	patient, done := lingering(ctx)
	defer done()
	if err := c.locks.at("security-groups", witness.ID).delete(patient); err != nil {
		return false, err
	}
	// Its holder may have renewed it meanwhile.
	lock, err = get[SecurityGroup](ctx, c.locks.at("security-groups", lock.ID), "security_group")
	if isGone(err) {
		return false, nil
	}
	now, _ := neutronTime(witness.Created)
	renewed, stamped := neutronTime(lock.Updated)
	return stamped && now.Sub(renewed) > lease, err
}

func neutronTime(text string) (time.Time, bool) {
	parsed, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(text, "Z"))
	return parsed, err == nil
}
