package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

// This file keeps the promise that nothing is open to more people than the input says.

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
	ranges = slices.Concat(p.want.APIClients, p.privateSubnets())
	var addresses []string
	for _, h := range p.hosts {
		if p.isShared(h.place) && !p.mayReachAPI(h.place) {
			addresses, pending = append(addresses, h.port.value.IP()), append(pending, h.port.step)
		}
	}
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
	routable := p.isShared(at) && isGlobal(p.cidr(at)) ||
		slices.ContainsFunc(p.automaticSubnets(at), func(s cloud.Subnet) bool { return isGlobal(s.CIDR) })
	// An address of the user's stays on a port that has no slot, unless another slot takes it.
	kept := p.now.AddressesByPort()[portID]
	if kept != nil && (kept.Ours && !p.listed()[kept.Address] || slices.ContainsFunc(p.slots, func(s *slot) bool { return s.chosen == kept })) {
		kept = nil
	}
	return routable || kept != nil || slices.ContainsFunc(p.slots, func(s *slot) bool { return s.Owner == owner })
}

const exposureAdvice = "so master_allowed_remote_ips cannot be enforced; to accept an API that is open to everyone, add 0.0.0.0/0 to it"

func isGlobal(cidr string) bool {
	prefix, err := netip.ParsePrefix(cidr)
	return err == nil && !prefix.Addr().IsPrivate()
}

// exposedHosts returns an error if a host would be public with no firewall, and the input does not say so outright.
func (p *planner) exposedHosts() error {
	var names, lacking []string
	for _, h := range p.hosts {
		if !p.unfiltered(h.place) || !p.public(h.Name, cmp.Or(h.have.Port, &cloud.Port{}).ID, h.place) {
			continue
		}
		if consent := p.lackingConsent(h); len(consent) > 0 {
			names, lacking = append(names, h.Name), append(lacking, consent...)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("%s would have a public address while port security is off, so every port would be open to everyone, and "+
		"k8s_allowed_remote_ips and master_allowed_remote_ips cannot be enforced; use hosts without floating IPs, "+
		"or port security if the cloud has it, or to accept that, %s", some(names), strings.Join(slice.Set(lacking...), ", and "))
}

// lackingConsent lists what the input must still say for the host to be public with no firewall.
func (p *planner) lackingConsent(h *host) (lacking []string) {
	if !p.want.Network.Unfiltered {
		lacking = append(lacking, "set port_security_enabled to false (with force_null_port_security if the cloud forbids that setting)")
	}
	ssh := spec.Rule{Protocol: "tcp", From: 22, To: 22, Remote: spec.Everyone}
	opensSSH := slices.ContainsFunc(p.want.SecurityGroups, func(g spec.SecurityGroup) bool {
		return slices.Contains(h.SecurityGroups, g.Name) && slices.Contains(g.Rules, ssh)
	})
	if !opensSSH {
		lacking = append(lacking, "add 0.0.0.0/0 to k8s_allowed_remote_ips")
	}
	if h.In(spec.ControlPlane) && !p.openToEveryone() {
		lacking = append(lacking, "add 0.0.0.0/0 to master_allowed_remote_ips")
	}
	return lacking
}

// mayReachAPI tells whether master_allowed_remote_ips holds the whole subnet of a place.
func (p *planner) mayReachAPI(at place) bool {
	subnet, _ := netip.ParsePrefix(p.cidr(at))
	return slices.ContainsFunc(p.want.APIClients, func(client string) bool {
		prefix, _ := netip.ParsePrefix(client)
		return prefix.Bits() <= subnet.Bits() && prefix.Contains(subnet.Addr())
	})
}

// refuseSharedMembers is needed because a load balancer reaches a master from an address on the master's subnet that
// cannot be known, and so the master must admit all of them.
func (p *planner) refuseSharedMembers() {
	for _, h := range p.hosts {
		if h.In(spec.ControlPlane) && p.isShared(h.place) && !p.unfiltered(h.place) && h.subnet.value.ID != "" && !p.mayReachAPI(h.place) {
			p.refuse("the load balancer needs the masters to admit all of %[1]s to the API, and other projects share that subnet; "+
				"to accept that, add %[1]s to master_allowed_remote_ips, or else use a network of your own", p.cidr(h.place))
		}
	}
}

func (p *planner) checkExposure() {
	if err := p.exposedHosts(); err != nil {
		p.refuse("%w", err)
	}
	if p.api == nil || p.now.NoLoadBalancers != nil {
		return
	}
	p.refuseSharedMembers()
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
