package simcloud

import (
	"maps"
	"time"
)

// octaviaLag is how far behind the lists of a LaggingOctavia are.
const octaviaLag = 2 * time.Second

// A replica is what Octavia's tables held from some moment on.
type replica struct {
	since time.Time
	rows  map[*table][]Object
}

// replicate remembers Octavia's tables, which may have changed at that moment.
func (c *Cloud) replicate(moment time.Time) {
	if !c.profile.LaggingOctavia {
		return
	}
	rows := map[*table][]Object{}
	for _, t := range []*table{&c.loadBalancers, &c.listeners, &c.pools, &c.members, &c.monitors} {
		for _, row := range t.rows {
			rows[t] = append(rows[t], maps.Clone(row))
		}
	}
	c.replicas = append(c.replicas, replica{moment, rows})
}

// listedRows returns the rows of one of Octavia's tables as the caller's list finds them.
func (c *Cloud) listedRows(r *request, t *table) []Object {
	if !r.quirks.LaggingOctavia {
		return t.rows
	}
	var rows []Object
	then := c.now().Add(-octaviaLag)
	for _, past := range c.replicas {
		if past.since.Before(then) {
			rows = past.rows[t]
		}
	}
	return rows
}
