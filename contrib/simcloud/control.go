package simcloud

import (
	"maps"
	"net/netip"
	"regexp"
	"time"
)

// This file holds what a test can do to the cloud and no API caller can.

// AddProject makes an empty project and its one member.
func (c *Cloud) AddProject(name string) Project {
	defer c.lock()()
	return *c.addProject(name)
}

// Admin returns the project whose user is the cloud's admin.
func (c *Cloud) Admin() Project { return *c.admin }

// Token returns a token for setting up and checking. Policy applies to it, but
// it never expires, is never rate limited, gets whole pages with good links,
// and reaches the services that the profile hides.
func (c *Cloud) Token(p Project) string {
	defer c.lock()()
	id := newHexID()
	c.tokens[id] = &token{user: c.project(p.ID), scoped: true, exempt: true}
	return id
}

// ExpireTokens ends every token that was got by logging in.
func (c *Cloud) ExpireTokens() {
	defer c.lock()()
	maps.DeleteFunc(c.tokens, func(_ string, t *token) bool { return !t.exempt })
}

// Advance moves the cloud's clock, which shows in timestamps and the Date header.
func (c *Cloud) Advance(d time.Duration) {
	defer c.lock()()
	c.skew += d
}

// SetPace sets how long one asynchronous step takes. A boot is two steps, a
// new load balancer three, and everything else one.
func (c *Cloud) SetPace(d time.Duration) {
	defer c.lock()()
	c.pace = d
}

// FailBoot makes new servers whose names match the pattern end in ERROR. An
// empty pattern lets all boot again.
func (c *Cloud) FailBoot(pattern string) {
	defer c.lock()()
	c.failBoot = nil
	if pattern != "" {
		c.failBoot = regexp.MustCompile(pattern)
	}
}

// FailLoadBalancers sets whether new load balancers end in ERROR.
func (c *Cloud) FailLoadBalancers(fail bool) {
	defer c.lock()()
	c.failLoadBalancers = fail
}

// BreakServer puts a server in ERROR, as the loss of its hypervisor would.
func (c *Cloud) BreakServer(id, fault string) {
	defer c.lock()()
	c.setFault(c.servers.byID[id], fault)
}

// ForwardPort gives a free floating IP a port forwarding through the router.
func (c *Cloud) ForwardPort(floatingIP, router string) {
	c.Set(floatingIP, Object{"router_id": router})
}

// Set overwrites attributes of the resource with this ID, whatever its kind,
// with no check and no side effect.
func (c *Cloud) Set(id string, attributes Object) {
	defer c.lock()()
	for _, t := range []*table{
		&c.networks, &c.subnets, &c.routers, &c.ports, &c.groups, &c.rules, &c.floatingIPs,
		&c.servers, &c.serverGroups, &c.flavors, &c.images, &c.volumes, &c.attachments, &c.snapshots, &c.backups,
		&c.loadBalancers, &c.listeners, &c.pools, &c.members, &c.monitors,
	} {
		if o := t.byID[id]; o != nil {
			maps.Copy(o, attributes)
			return
		}
	}
	panic("simcloud: no resource has the ID " + id)
}

// AllocateFloatingIPs gives the project up to n addresses: the first free ones
// from 127.77.1.1 on.
func (c *Cloud) AllocateFloatingIPs(p Project, n int) []string {
	defer c.lock()()
	public := c.networks.where("name", "public")[0]
	subnet := c.subnets.byID[public.Strs("subnets")[0]]
	var list []string
	for a := netip.MustParseAddr("127.77.1.1"); len(list) < n && inPools(subnet, a); a = a.Next() {
		if !c.addresses[lease{subnet.ID(), a}] {
			c.create(c.asAdmin(), c.floatingIPKind(), Object{
				"project_id": p.ID, "floating_network_id": public.ID(), "floating_ip_address": a.String(),
			})
			list = append(list, a.String())
		}
	}
	return list
}
