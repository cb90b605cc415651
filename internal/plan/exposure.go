package plan

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

// This file keeps the promise that the API is open to no more than master_allowed_remote_ips.

func (p *planner) openToEveryone() bool { return slices.Contains(p.want.APIClients, spec.Everyone) }

func (p *planner) listenerFilters(provider string) bool {
	return provider != cloud.OVN && p.now.OctaviaVersion >= octaviaAllowedCIDRs
}

// clients lists who may connect to the listener: the user's ranges, and the cluster's own hosts from inside and outside.
// It is complete once the pending steps have run, and never empty, which would mean everyone.
func (p *planner) clients() (ranges []string, pending []*apply.Step) {
	if p.openToEveryone() {
		return []string{spec.Everyone}, nil
	}
	ranges = slices.Concat(p.want.APIClients, p.subnets())
	var addresses []string
	routers, _ := p.now.Gateways(p.home.subnet.value)
	if p.router != nil {
		routers, pending = []cloud.Router{p.router.value}, append(pending, p.router.step)
	}
	for _, router := range routers {
		addresses = append(addresses, cloud.IPv4(router.Gateway.Addresses).Address)
	}
	for _, s := range p.slots {
		if s.host != nil {
			addresses, pending = append(addresses, s.address.value), append(pending, s.address.step)
		}
	}
	for _, address := range slice.Set(addresses...) {
		ranges = append(ranges, address+"/32")
	}
	return slice.Set(ranges...), slice.Filter(pending, func(step *apply.Step) bool { return step != nil })
}

// possibleProviders has several if the cloud is to choose, as it does not say which is its default.
func (p *planner) possibleProviders() []string {
	if known := cmp.Or(p.api.value.Provider, p.want.LoadBalancer.Provider); known != "" || len(p.now.Providers) == 0 {
		return []string{known}
	}
	return slice.Map(p.now.Providers, func(c cloud.Choice) string { return c.Name })
}

// public tells whether the owner of a port at this place can be reached from the internet once the plan has run.
func (p *planner) public(owner, portID string, at place) bool {
	prefix, _ := netip.ParsePrefix(p.cidr(at))
	routable := at.network.value.External && !prefix.Addr().IsPrivate()
	// An address of the user's stays on a port that has no slot, unless another slot takes it.
	kept := p.now.AddressesByPort()[portID]
	if kept != nil && (kept.Ours && !p.listed()[kept.Address] || slices.ContainsFunc(p.slots, func(s *slot) bool { return s.chosen == kept })) {
		kept = nil
	}
	return routable || kept != nil || slices.ContainsFunc(p.slots, func(s *slot) bool { return s.Owner == owner })
}

const exposureAdvice = "so master_allowed_remote_ips cannot be enforced; to accept an API that is open to everyone, add 0.0.0.0/0 to it"

func (p *planner) exposedMasters() error {
	for _, h := range p.hosts {
		if h.In(spec.ControlPlane) && p.unfiltered(h.place) && !p.openToEveryone() && p.public(h.Name, cmp.Or(h.have.Port, &cloud.Port{}).ID, h.place) {
			return errors.New("masters would have public addresses while port security is off (see port_security_enabled), " + exposureAdvice)
		}
	}
	return nil
}

func (p *planner) checkExposure() {
	if err := p.exposedMasters(); err != nil {
		p.refuse("%w", err)
	}
	if p.api == nil || p.now.NoLoadBalancers != nil {
		return
	}
	if problems := slice.Map(p.possibleProviders(), p.exposure); !slices.Contains(problems, nil) {
		p.refuse("%w", problems[0])
	}
}

// exposure returns an error if a load balancer of this provider would let strangers reach the API.
func (p *planner) exposure(provider string) error {
	unfiltered := slices.ContainsFunc(p.hosts, func(h *host) bool { return h.In(spec.ControlPlane) && p.unfiltered(h.place) })
	switch {
	case p.openToEveryone() || !p.public(p.want.LoadBalancerName(), p.api.value.PortID, p.home) || p.listenerFilters(provider):
		return nil
	case provider != cloud.OVN:
		return fmt.Errorf("this cloud's Octavia (API 2.%d) cannot filter clients, %s, or else set %sprivate", p.now.OctaviaVersion, exposureAdvice, lbVariable)
	case unfiltered:
		return fmt.Errorf("the ovn provider cannot filter clients and port security is off, %s, or else set %sprivate", exposureAdvice, lbVariable)
	}
	return nil
}
