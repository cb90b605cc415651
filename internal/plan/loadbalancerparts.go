package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

// A chain plans the changes of one load balancer, which Octavia takes one at a time.
type chain struct {
	*planner
	want spec.LoadBalancer
	have cloud.Parts
	last *apply.Step
}

func (c *chain) then(verb apply.Verb, subject, detail string, do func(ctx context.Context, lbID string) error, needs ...*apply.Step) *apply.Step {
	c.last = c.add(verb, subject, detail, func(ctx context.Context) error { return do(ctx, c.api.value.ID) }, append(needs, c.last)...)
	return c.last
}

// planLoadBalancerParts returns the step after which the listener keeps strangers out.
func (p *planner) planLoadBalancerParts() (listening *apply.Step) {
	p.checkExposure()
	if p.api == nil {
		return nil
	}
	c := &chain{planner: p, want: *p.want.LoadBalancer, have: p.now.Parts, last: p.api.step}
	lb, name := p.api.value, p.want.LoadBalancerName()
	if p.api.step != nil {
		c.then(apply.Wait, "load balancer "+name, "", func(ctx context.Context, lbID string) error {
			_, err := p.cloud.AwaitLoadBalancer(ctx, lbID)
			return err
		})
	} else if lb.Provisioning != "ACTIVE" || c.have.Unready() != nil {
		c.then(apply.Wait, "load balancer "+name, "", p.cloud.AwaitParts)
	}
	if p.api.step == nil && (lb.Name != name || !lb.Up) {
		c.then(apply.Update, "load balancer "+name, "name and admin state", func(ctx context.Context, _ string) error {
			return p.cloud.RestoreLoadBalancer(ctx, lb, name)
		})
	}
	listenerID := c.planListener()
	listening = c.last
	poolID := c.planPool(listenerID)
	c.planMembers(poolID)
	c.planMonitor(poolID)
	return listening
}

func (c *chain) planListener() (listenerID *string) {
	have, subject := c.have.Listener, fmt.Sprintf("listener on port %d", c.want.ListenerPort)
	if other := slice.Find(c.have.OtherListeners, func(l cloud.Listener) bool { return l.Port == c.want.ListenerPort }); other != nil {
		c.refuse("%slistener_port is %d, which the listener %s has; choose another port, or delete that listener", lbVariable, other.Port, other)
	}
	var poolID string
	if c.have.Pool != nil && (have == nil || have.Port != c.want.ListenerPort || have.PoolID != c.have.Pool.ID) {
		poolID = c.have.Pool.ID
	}
	if have != nil && have.Port != c.want.ListenerPort {
		oldID := have.ID
		c.then(apply.Delete, fmt.Sprintf("listener on port %d", have.Port), "", func(ctx context.Context, lbID string) error {
			return c.cloud.DeletePart(ctx, lbID, "listener", oldID)
		})
		have = nil
	}
	_, pending := c.clients()
	detail := "for the cluster's hosts"
	if len(c.planner.want.APIClients) > 0 {
		detail += " and " + some(c.planner.want.APIClients)
	}
	if have == nil {
		listenerID = new(string)
		c.then(apply.Create, subject, detail, func(ctx context.Context, lbID string) (err error) {
			if err = c.exposure(c.api.value.Provider); err == nil { // only now is the cloud's default provider known
				*listenerID, err = c.cloud.CreateListener(ctx, lbID, c.want.ListenerPort, poolID, c.listenerSettings(nil))
			}
			return err
		}, pending...)
		return listenerID
	}
	want := c.listenerSettings(have.Allowed)
	sameClients := want.Allowed == nil || len(pending) == 0 && slices.Equal(want.Allowed, slice.Set(have.Allowed...))
	sameTimeouts := want.Connect == 0 || want.Connect == have.Connect && want.ClientIdle == have.ClientIdle && want.MemberIdle == have.MemberIdle
	if dropped := slice.Filter(have.Allowed, func(cidr string) bool { return !slices.Contains(want.Allowed, cidr) }); !sameClients && len(dropped) > 0 {
		detail += ", and no longer " + some(slice.Set(dropped...))
	}
	if !sameClients || !sameTimeouts || !have.Up || poolID != "" {
		c.then(apply.Update, subject, fmt.Sprintf("%s; idle for up to %d s", detail, c.want.IdleSeconds), func(ctx context.Context, lbID string) error {
			return c.cloud.UpdateListener(ctx, lbID, have.ID, poolID, c.listenerSettings(have.Allowed))
		}, pending...)
	}
	return &have.ID
}

// listenerSettings has only what this provider and version honour.
func (c *chain) listenerSettings(allowedNow []string) (s cloud.ListenerSettings) {
	provider := c.api.value.Provider
	if provider != cloud.OVN && c.now.OctaviaVersion >= octaviaTimeouts {
		s.ClientIdle, s.MemberIdle, s.Connect = c.want.IdleSeconds*1000, c.want.IdleSeconds*1000, c.want.ConnectSeconds*1000
	}
	if c.listenerFilters(provider) && (!c.openToEveryone() || len(allowedNow) > 0) {
		s.Allowed, _ = c.clients()
	}
	return s
}

func (c *chain) planPool(listenerID *string) (poolID *string) {
	if have := c.have.Pool; have != nil {
		if !have.Up {
			c.then(apply.Update, "pool", "enable", func(ctx context.Context, lbID string) error { return c.cloud.EnablePool(ctx, lbID, have.ID) })
		}
		return &have.ID
	}
	poolID = new(string)
	c.then(apply.Create, "pool", "", func(ctx context.Context, _ string) (err error) {
		*poolID, err = c.cloud.CreatePool(ctx, c.api.value, *listenerID)
		return err
	})
	return poolID
}

// planMembers needs the masters' ports but not their servers: members are only addresses.
func (c *chain) planMembers(poolID *string) {
	masters := slice.Filter(c.hosts, func(h *host) bool { return h.In(spec.ControlPlane) })
	members := func() []cloud.Member {
		return slice.Map(masters, func(h *host) cloud.Member {
			fixed := cloud.IPv4(h.port.value.FixedIPs)
			member := cloud.Member{Address: fixed.Address, Port: c.want.ServerPort, SubnetID: fixed.SubnetID}
			member = *cmp.Or(slice.Find(c.have.Members, func(m cloud.Member) bool { return m.Endpoint() == member.Endpoint() }), &member)
			member.Name = h.Name
			return member
		})
	}
	if cloud.SameMembers(members(), c.have.Members) {
		return
	}
	verb := map[bool]apply.Verb{true: apply.Create, false: apply.Update}[len(c.have.Members) == 0]
	c.membersSet = c.then(verb, "pool members", some(slice.Map(masters, func(h *host) string { return h.Name })), func(ctx context.Context, lbID string) error {
		return c.cloud.SetMembers(ctx, lbID, *poolID, members())
	}, slice.Map(masters, func(h *host) *apply.Step { return h.port.step })...)
}

func (c *chain) planMonitor(poolID *string) {
	m, have := c.want.Monitor, c.have.Monitor
	want := cloud.Monitor{Type: "TCP", MonitorSettings: cloud.MonitorSettings{Delay: m.Delay, Timeout: m.Timeout, Up: m.Up, Down: m.Down}}
	if m.Kind == "readyz" {
		want.Type, want.Path = "HTTPS", "/readyz"
		if providers := c.possibleProviders(); len(providers) == 1 && providers[0] == cloud.OVN {
			c.refuse("%smonitor is readyz, but the ovn provider can check only TCP; set it to tcp", lbVariable)
		}
	}
	detail := fmt.Sprintf("%s%s every %d s", want.Type, want.Path, want.Delay)
	if have != nil && (have.Type != want.Type || m.Kind == "none") {
		c.then(apply.Delete, "health monitor", have.Type, func(ctx context.Context, lbID string) error {
			return c.cloud.DeletePart(ctx, lbID, "healthmonitor", have.ID)
		})
	}
	switch {
	case m.Kind == "none":
	case have == nil || have.Type != want.Type:
		c.then(apply.Create, "health monitor", detail, func(ctx context.Context, lbID string) error {
			return c.cloud.CreateMonitor(ctx, lbID, *poolID, want)
		})
	case have.MonitorSettings != want.MonitorSettings || !have.Enabled:
		c.then(apply.Update, "health monitor", detail, func(ctx context.Context, lbID string) error {
			return c.cloud.UpdateMonitor(ctx, lbID, have.ID, want.MonitorSettings)
		})
	}
}
