// Package cloud is the only package that speaks to OpenStack. It owns logins, retries, polling, the lock and the
// ownership marker.
package cloud

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/gophercloud/gophercloud/v2"
)

// A Client acts for one cluster in one project.
type Client struct {
	cluster, project string
	provider         *gophercloud.ProviderClient
	settings         settings

	cloudName   string // the clouds.yaml entry, or else Keystone's host
	identity    string // Keystone's URL without credentials, ending in /v3 however it was typed
	projectName string
	region      string // empty only if the catalog names none

	neutron, nova, glance, cinder, octavia *service // the last two may be nil
	ports, locks                           *service // Neutron again: nothing may queue behind ports, nor the lock behind anything

	memory                   memory
	deleted                  sync.Map                  // the IDs of load balancers that this run has seen go
	unrouted                 atomic.Bool               // the cluster has been found to need neither routers nor floating IPs
	leaseEnd                 atomic.Pointer[time.Time] // nil unless the lock is held
	sightings                map[string]*sighting      // of other runs' locks, by ID
	offers                   sync.Map                  // what does not change during a run, by URL
	building, active, listed *poller[map[string]bool]
	volumes                  *poller[[]Volume]
}
