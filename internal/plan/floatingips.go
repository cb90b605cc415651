package plan

import (
	"maps"
	"slices"
	"strings"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

// A slot is the place of one floating IP, on a host or on the load balancer.
type slot struct {
	spec.Slot
	place
	host     *host             // nil for the load balancer
	current  *cloud.FloatingIP // what its port has now
	chosen   *cloud.FloatingIP // what it is to have; nil if one must be allocated
	address  *future[string]
	attached *apply.Step // nil if it has its address already
}

func (s *slot) settled() bool { return s.chosen != nil && s.chosen == s.current }

// chooseAddresses decides which address each slot gets: the user's, else the one it has, else the one it had, else a new one.
func (p *planner) chooseAddresses() {
	p.makeSlots()
	byAddress, lost := map[string]*cloud.FloatingIP{}, map[string]*cloud.FloatingIP{}
	listed, ours := p.listed(), p.portOwners()
	for i, address := range p.now.FloatingIPs {
		byAddress[address.Address] = &p.now.FloatingIPs[i]
		if _, owner := cloud.Marker(address.Description); address.Ours && !listed[address.Address] && !heldByStranger(address, ours) {
			lost[owner] = &p.now.FloatingIPs[i]
		}
	}
	for _, note := range p.now.Notes {
		tenure := note.Tenure()
		if tenure == nil || listed[tenure.Address] {
			continue
		}
		_, portStands := ours[tenure.PortID] // then it is the user who has taken the address off
		if address := byAddress[tenure.Address]; address != nil && isFreeAndUnmarked(*address) && !portStands {
			lost[tenure.Owner] = address
		}
	}
	claimed := map[*cloud.FloatingIP]bool{nil: true}
	for _, pick := range []func(*slot) *cloud.FloatingIP{
		func(s *slot) *cloud.FloatingIP { return p.supplied(s, byAddress[s.Address], ours) },
		func(s *slot) *cloud.FloatingIP { return s.current },
		func(s *slot) *cloud.FloatingIP { return lost[s.Owner] },
	} {
		for _, s := range p.slots {
			if s.chosen == nil {
				if address := pick(s); !claimed[address] {
					s.chosen, claimed[address] = address, true
				}
			}
		}
	}
	for _, variable := range slices.Sorted(maps.Keys(p.want.AddressLists)) {
		p.refuseShift(variable)
	}
	for _, s := range p.slots {
		if s.address = (&future[string]{}); s.chosen != nil {
			s.address.value = s.chosen.Address
		} else if s.Address == "" {
			p.allocate(s)
		}
	}
}

func isFreeAndUnmarked(address cloud.FloatingIP) bool {
	cluster, _ := cloud.Marker(address.Description)
	return cluster == "" && address.PortID == "" && !address.Forwarded()
}

func (p *planner) makeSlots() {
	attached := p.now.AddressesByPort()
	hosts := map[string]*host{}
	for _, h := range p.hosts {
		hosts[h.Name] = h
	}
	for _, wanted := range p.want.Slots {
		s := &slot{Slot: wanted, place: p.home, host: hosts[wanted.Owner]}
		if s.host != nil {
			s.place = s.host.place
		}
		s.current = attached[p.target(s).PortID]
		if s.Address == "" && s.current == nil && (!p.offersFloatingIPs() || s.network.value.External) {
			p.warn("there are no floating IPs to be had on this network, so the cluster uses its fixed addresses")
			continue
		}
		p.slots = append(p.slots, s)
	}
}

// offersFloatingIPs does not rest on the list of networks alone, which may have come short.
func (p *planner) offersFloatingIPs() bool {
	hasGateway := slices.ContainsFunc(p.now.Routers, func(r cloud.Router) bool { return r.Gateway.NetworkID != "" })
	return p.now.HasFloatingIPs && (len(p.externalNetworks()) > 0 || hasGateway || len(p.now.FloatingIPs) > 0)
}

// target is empty until the slot's port exists.
func (p *planner) target(s *slot) cloud.Target {
	if s.host != nil {
		return cloud.Target{PortID: s.host.port.value.ID, IP: s.host.port.value.IP()}
	}
	return cloud.Target{PortID: p.api.value.PortID, IP: p.api.value.VIP}
}

func (p *planner) listed() map[string]bool {
	listed := map[string]bool{}
	for _, addresses := range p.want.AddressLists {
		for _, address := range addresses {
			listed[address] = true
		}
	}
	return listed
}

// portOwners names the host or load balancer of each port that is the cluster's.
func (p *planner) portOwners() map[string]string {
	owners := map[string]string{}
	for _, port := range p.now.Ports {
		owners[port.ID] = port.Name
	}
	for _, lb := range p.now.LoadBalancers {
		if lb.Ours {
			owners[lb.PortID] = lb.Name
		}
	}
	return owners
}

func heldByStranger(address cloud.FloatingIP, ours map[string]string) bool {
	_, held := ours[address.PortID]
	return address.Forwarded() || address.PortID != "" && !held
}

// supplied checks the address that the user lists for a slot. There is never a substitute.
func (p *planner) supplied(s *slot, address *cloud.FloatingIP, ours map[string]string) *cloud.FloatingIP {
	if s.Address == "" {
		return nil
	}
	refuse := func(problem string) { p.refuse("%s has %s for %s, but it %s", s.Variable, s.Address, s.Owner, problem) }
	if address == nil {
		refuse("is not a floating IP of this project; see `openstack floating ip list`, or allocate one with `openstack floating ip create`")
		return nil
	}
	switch cluster, _ := cloud.Marker(address.Description); {
	case cluster != "" && !address.Ours:
		refuse("belongs to the cluster " + cloud.Printable(cluster) + "; use another")
	case address.Forwarded():
		refuse("is in use by port forwardings; remove them, or use another")
	case heldByStranger(*address, ours):
		refuse("is attached to port " + address.PortID + ", which is not the cluster's; detach it, or use another")
	case address != s.current:
		p.checkRoute(s, address.NetworkID, s.Variable+" has "+s.Address)
	}
	return address
}

func (p *planner) checkRoute(s *slot, externalID, cause string) {
	if exits, allKnown := p.exits(s.place); allKnown && externalID != "" && !slices.Contains(exits, externalID) {
		p.refuse("%s, but no router joins the subnet %s to the external network %s; use a network that one does lead to, add one, or use hosts without floating IPs",
			cause, p.cidr(s.place), p.networkName(externalID))
	}
}

// refuseShift stops an added or removed host from pushing the others along their list, which would break DNS names and certificates.
func (p *planner) refuseShift(variable string) {
	slots := slice.Filter(p.slots, func(s *slot) bool { return s.Variable == variable && s.InOrder })
	changesHands := map[string]bool{} // addresses that go to a host that joins the list, or come from one that leaves it
	for _, s := range slots {
		if have := s.host.have; s.Address != "" && (have.Port == nil && len(servers(have)) == 0 || slices.Contains(have.Record.Groups, spec.NoFloating)) {
			changesHands[s.Address] = true
		}
	}
	leaving, attached := slices.Clone(p.departing), p.now.AddressesByPort()
	for _, h := range p.hosts {
		if h.In(spec.NoFloating) && !slices.Contains(h.have.Record.Groups, spec.NoFloating) {
			leaving = append(leaving, h.have)
		}
	}
	for _, m := range leaving {
		if m.Port != nil && attached[m.Port.ID] != nil {
			changesHands[attached[m.Port.ID].Address] = true
		}
	}
	shifted := slice.Find(slots, func(s *slot) bool {
		return s.current != nil && !s.settled() && (changesHands[s.Address] || changesHands[s.current.Address])
	})
	if shifted == nil {
		return
	}
	spare := slice.Filter(p.want.AddressLists[variable], func(address string) bool {
		return !slices.ContainsFunc(slots, func(s *slot) bool { return s.current != nil && s.current.Address == address })
	})
	var corrected []string
	needed, listed := 0, p.listed()
	for _, s := range slots {
		address := "ANOTHER-ADDRESS"
		if s.current != nil {
			address = s.current.Address
		} else if len(spare) > 0 {
			address, spare = spare[0], spare[1:]
		}
		if corrected = append(corrected, address); listed[address] {
			needed = len(corrected)
		}
	}
	p.refuse("adding or removing a host, or its floating_ip, would take %s from %s, as %s is used in order; to leave every address where it is, set %s: [%s]",
		(*shifted).current.Address, (*shifted).Owner, variable, variable, strings.Join(corrected[:needed], ", "))
}
