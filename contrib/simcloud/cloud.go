// Package simcloud is a small, stateful imitation of OpenStack's HTTP APIs.
//
// It has the lab's stock, refuses what the lab refuses and is as asynchronous,
// but answers at once and needs no root. Where the two disagree, this package
// is wrong. A [Profile] makes it play a vendor's quirks, and a [Gate] in front
// of it logs and breaks requests.
package simcloud

import (
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
)

// The services share one address. Each lives under its own path.
const (
	Identity     = "/identity"
	Network      = "/network"
	Compute      = "/compute"
	Image        = "/image"
	Volume       = "/volume"
	LoadBalancer = "/load-balancer"
)

// Region is the region that holds the cloud's resources.
const Region = "RegionOne"

// Cloud is the simulated cloud. It serves one request at a time.
type Cloud struct {
	mu      sync.Mutex
	mux     *http.ServeMux
	profile Profile

	skew    time.Duration
	pace    time.Duration
	pending []event

	admin       *Project
	projects    []*Project
	tokens      map[string]*token
	credentials table
	limiter     limiter

	networks, subnets, routers, ports, groups, rules, floatingIPs table
	addresses                                                     map[lease]bool

	servers, serverGroups, keypairs, flavors, images table
	failBoot                                         *regexp.Regexp

	volumes, volumeTypes, attachments, snapshots, backups table

	loadBalancers, listeners, pools, members, monitors table
	loadBalancerFlavors, loadBalancerZones             table
	failLoadBalancers                                  bool
	replicas                                           []replica
}

// An event is work that a service finishes after it has answered.
type event struct {
	due time.Time
	do  func()
}

type lease struct {
	subnet  string
	address netip.Addr
}

// New returns a stocked cloud that has only its admin's project.
func New(profile Profile) *Cloud {
	c := &Cloud{
		mux:       http.NewServeMux(),
		profile:   profile,
		pace:      20 * time.Millisecond,
		tokens:    map[string]*token{},
		addresses: map[lease]bool{},
	}
	for _, t := range []*table{&c.networks, &c.subnets, &c.routers, &c.ports, &c.groups, &c.rules, &c.floatingIPs} {
		t.sortID = true
	}
	c.admin = c.addProject("admin")
	c.routeKeystone()
	c.routeNeutron()
	c.routeNova()
	c.routeGlance()
	c.routeCinder()
	c.routeOctavia()
	c.handleOpen("/", func(r *request) (int, any) { panic(r.noSuchPath()) })
	c.stock()
	return c
}

// ServeHTTP answers a request to any of the services.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if len(r.URL.Path) > 1 {
		r.URL.Path = strings.TrimSuffix(r.URL.Path, "/")
	}
	c.mux.ServeHTTP(w, r)
}

// lock takes the cloud for one caller, after finishing the work that has come due.
func (c *Cloud) lock() (unlock func()) {
	c.mu.Lock()
	for now := c.now(); len(c.pending) > 0 && !c.pending[0].due.After(now); {
		next := c.pending[0]
		c.pending = c.pending[1:]
		next.do()
		c.replicate(next.due)
	}
	return func() {
		c.replicate(c.now())
		c.mu.Unlock()
	}
}

// after schedules do for a number of paces from now.
func (c *Cloud) after(paces int, do func()) {
	due := c.now().Add(time.Duration(paces) * c.pace)
	at := len(c.pending)
	for at > 0 && c.pending[at-1].due.After(due) {
		at--
	}
	c.pending = slices.Insert(c.pending, at, event{due, do})
}

func (c *Cloud) now() time.Time { return time.Now().Add(c.skew).UTC() }

// The services write times in three ways.
const (
	zonedTime = "2006-01-02T15:04:05Z"
	bareTime  = "2006-01-02T15:04:05"
	microTime = "2006-01-02T15:04:05.000000"
)

func newID() string { return uuid.NewString() }

// newHexID returns an ID in Keystone's style.
func newHexID() string { return strings.ReplaceAll(newID(), "-", "") }
