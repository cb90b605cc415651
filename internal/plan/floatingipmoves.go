package plan

import (
	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/spec"
	"cmp"
	"context"
	"slices"
)

// This file turns the choice of addresses into steps.

// allocate plans a new address. moveAddresses adds what the step must wait for.
func (p *planner) allocate(s *slot) {
	p.Needs[cloud.FloatingIPs]++
	want := p.want.Network
	poolID, cause := "", "floating IPs are needed"
	if want.Pool != "" {
		cause = named("floatingip_pool", want.Pool).String()
	}
	if exits, _ := p.exits(s.place); len(exits) == 1 && want.Pool == "" {
		poolID = exits[0]
	} else {
		poolID = p.chooseExternal(named("floatingip_pool", want.Pool))
	}
	p.checkRoute(s, poolID, cause)
	s.address = create(p, "floating IP for "+s.Owner, "from "+p.networkName(poolID), func(ctx context.Context) (string, error) {
		address, err := p.cloud.AllocateFloatingIP(ctx, s.Owner, poolID, p.target(s))
		return address.Address, err
	})
}

// moveAddresses plans the rest. Nothing becomes public before its rules, or its listener, keep strangers out.
func (p *planner) moveAddresses(listening *apply.Step) {
	disowned := p.disownListed()
	freed := p.freeAddresses(disowned)
	attached := p.now.AddressesByPort()
	for _, h := range p.hosts { // and no port loses its firewall before it has lost its public address
		if h.have.Port != nil && h.portReady != nil && p.unfiltered(h.place) {
			h.portReady.Needs = append(h.portReady.Needs, freed[attached[h.have.Port.ID]])
		}
	}
	for _, s := range p.slots {
		step := s.address.step
		if s.chosen != nil && !s.settled() {
			step = p.add(apply.Update, "floating IP "+s.chosen.Address, "attach to "+s.Owner, func(ctx context.Context) error {
				return p.cloud.AttachFloatingIP(ctx, *s.chosen, p.target(s))
			})
		}
		if step == nil {
			continue
		}
		s.attached = step
		step.Needs = slices.Concat(disowned, p.routed, []*apply.Step{freed[s.chosen], freed[s.current]})
		if s.host != nil {
			step.Needs = append(append(step.Needs, s.host.portReady), p.firewallOf(s.host)...)
		} else {
			step.Needs = append(step.Needs, listening)
			for _, h := range p.hosts { // with OVN it is the masters' ports that filter
				if h.In(spec.ControlPlane) {
					step.Needs = append(append(step.Needs, h.portReady), p.firewallOf(h)...)
				}
			}
		}
	}
}

// disownListed hands the user the addresses that we allocated and that they now list.
func (p *planner) disownListed() (steps []*apply.Step) {
	listed := p.listed()
	for _, address := range p.now.FloatingIPs {
		if address.Ours && listed[address.Address] {
			steps = append(steps, p.add(apply.Update, "floating IP "+address.Address, "yours from now on, and never released", with(p.cloud.DisownFloatingIP, address)))
		}
	}
	return steps
}

// freeAddresses releases ours that no slot needs, and detaches those that move or make way.
func (p *planner) freeAddresses(disowned []*apply.Step) map[*cloud.FloatingIP]*apply.Step {
	chosen, moving := map[*cloud.FloatingIP]bool{}, map[*cloud.FloatingIP]bool{}
	for _, s := range p.slots {
		if chosen[s.chosen] = true; !s.settled() {
			moving[s.chosen], moving[s.current] = true, true
		}
	}
	staying := map[string]bool{} // ports
	for _, h := range p.hosts {
		staying[h.port.value.ID] = h.have.Port != nil
	}
	if p.api != nil {
		staying[p.api.value.PortID] = p.api.step == nil
	}
	freed := map[*cloud.FloatingIP]*apply.Step{}
	listed, ours := p.listed(), p.portOwners()
	for i, address := range p.now.FloatingIPs {
		key, subject := &p.now.FloatingIPs[i], "floating IP "+address.Address
		switch surplus := address.Ours && !listed[address.Address] && !chosen[key]; {
		case surplus && heldByStranger(address, ours):
			p.warn("floating IP %s was allocated for the cluster, but is kept because somebody else uses it (port %s)", address.Address, cmp.Or(address.PortID, "forwardings"))
		case surplus:
			freed[key] = p.add(apply.Delete, subject, "allocated by Berth", with(p.cloud.ReleaseFloatingIP, address), disowned...)
			p.gone[address.ID] = freed[key]
		case moving[key] && address.PortID != "":
			freed[key] = p.add(apply.Update, subject, "detach from "+ours[address.PortID], with(p.cloud.DetachFloatingIP, address), disowned...)
		case !chosen[key] && staying[address.PortID]:
			p.warn("%s is described without a floating IP, but has your %s; to make it private, run `openstack floating ip unset --port %s`",
				cloud.Printable(ours[address.PortID]), address.Address, address.Address)
		}
	}
	return freed
}
