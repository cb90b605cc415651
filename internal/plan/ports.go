package plan

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

const firstPorts = 8 // few, so that the masters and the pool can start while later ports are made

// portsPerRequest is how many ports one call may make at these places.
func (p *planner) portsPerRequest(places ...place) int {
	if slices.ContainsFunc(places, func(at place) bool { return len(p.automaticSubnets(at)) > 0 }) {
		return 1 // Neutron answers 500 to a bulk call there
	}
	return 24 // within the patience of a cloud's proxy
}

func (p *planner) planPorts() {
	var pinned, others []*host
	for _, h := range p.hosts {
		if h.have.Port != nil {
			p.keepPort(h)
		} else if ip := p.formerAddress(h); ip != "" {
			h.port, pinned = existing(cloud.Port{FixedIPs: []cloud.FixedIP{{Address: ip}}}), append(pinned, h)
		} else {
			h.port, others = &future[cloud.Port]{}, append(others, h)
		}
	}
	if len(pinned)+len(others) > 0 || p.api != nil && p.api.step != nil {
		p.checkSubnetSize(slices.Concat(pinned, others))
	}
	// Whoever wants a particular address goes first, the load balancer before all. It is on the longest chain, so
	// router and ports take turns at first, and leave Neutron room for it.
	var earlier []*apply.Step
	if p.api != nil && p.api.step != nil {
		earlier = append([]*apply.Step{p.api.step}, p.routed...)
	}
	first := min(len(others), firstPorts)
	perRequest := p.portsPerRequest(slice.Map(slices.Concat(pinned, others), func(h *host) place { return h.place })...)
	for _, hosts := range [][]*host{pinned, others[:first], others[first:]} {
		// One batch at a time: batches on one subnet collide in Neutron, which then starts them over.
		for batch := range slices.Chunk(hosts, perRequest) {
			earlier = []*apply.Step{p.createPorts(batch, earlier)}
		}
	}
}

// formerAddress returns the address that a host's new port is to have, or "" for any.
func (p *planner) formerAddress(h *host) string {
	server, ip := h.have.Server, h.have.Record.IP
	switch {
	case server == nil && !hasRun(h.have):
		return ""
	case server == nil:
		ip = h.have.Identity.IP
	default:
		if unmarked := slice.Find(p.now.NeighboursOf(server.ID), func(port cloud.Port) bool { return port.Has(ip) }); unmarked != nil {
			p.refuseUnmarked("port", unmarked.Meta)
			return ""
		}
	}
	why, wayOn := "is no longer free", "free that address"
	if p.isOthers(h.place) {
		why = "is one that only the network's owner may ask for"
		wayOn = fmt.Sprintf("have a port made in this project with that address, the name %s and the description '%s'", h.Name, p.now.Marker)
	} else if p.take(h.place, ip) {
		return ip
	}
	if holdsState(h.Groups) && ip != "" {
		p.refuse("the port of %s was deleted, and its address %s, which etcd and the certificates know it by, %s; %s, or remove the host with remove-node.yml",
			h.Name, cloud.Printable(ip), why, wayOn)
	} else {
		p.warn("the port of %s was deleted and its address %s %s, so it gets another; run kubespray again", h.Name, cloud.Printable(ip), why)
	}
	return ""
}

func (p *planner) createPorts(hosts []*host, after []*apply.Step) *apply.Step {
	p.Needs[cloud.Ports] += len(hosts)
	names := slice.Map(hosts, func(h *host) string { return h.Name })
	subject, detail := "port "+names[0], ""
	if len(names) > 1 {
		subject, detail = fmt.Sprintf("%d ports", len(names)), some(names)
	}
	step := p.add(apply.Create, subject, detail, func(ctx context.Context) error {
		ports, err := p.cloud.CreatePorts(ctx, slice.Map(hosts, p.portRequest))
		for i, port := range ports {
			hosts[i].port.value = port
		}
		return err
	})
	step.After = after
	for _, h := range hosts {
		h.port.step, h.portReady = step, step
		step.Needs = append(append(step.Needs, h.noted), p.portNeeds(h)...)
		r := p.portRequest(h)
		p.refuseOwnersSettings(h, len(r.Pairs) > 0 && !r.Unfiltered, r.PortSecurity != nil)
	}
	return step
}

func (p *planner) portNeeds(h *host) []*apply.Step {
	return append(p.newGroups(h), h.network.step, h.subnet.step)
}

// newGroups returns the steps that create the host's security groups.
func (p *planner) newGroups(h *host) (steps []*apply.Step) {
	for _, name := range h.SecurityGroups {
		if group := p.groups[name]; group != nil && group.step != nil {
			steps = append(steps, group.step)
		}
	}
	return steps
}

// portRequest lacks the IDs of what does not exist yet, until the steps of portNeeds have run.
func (p *planner) portRequest(h *host) cloud.PortRequest {
	r := cloud.PortRequest{
		Name: h.Name, NetworkID: h.network.value.ID, SubnetID: h.subnet.value.ID, IP: h.port.value.IP(), Unfiltered: p.unfiltered(h.place),
		Pairs: p.addressPairs(h), StalePairs: h.have.Record.AddressPairs,
		StaleGroups: slice.Map(p.now.SecurityGroups, func(g cloud.SecurityGroup) string { return g.ID }),
	}
	// Some clouds forbid the setting, so it is sent only where it makes a difference.
	if want, inherited := p.portSecurity(h.place), h.network.value.PortSecurity; want != nil && inherited != nil && *want != *inherited {
		r.PortSecurity = want
	}
	r.LeaveSecurity = p.want.Network.PortSecurity == nil && r.Unfiltered
	for _, name := range h.SecurityGroups {
		if group := p.groups[name]; group != nil {
			r.Groups = append(r.Groups, group.value.ID)
		}
	}
	return r
}

func (p *planner) addressPairs(h *host) []string {
	if h.In(spec.Kubernetes) {
		return p.want.AddressPairs
	}
	return nil
}

func (p *planner) keepPort(h *host) {
	port := *h.have.Port
	h.port = existing(port)
	if h.network.value.ID != "" && port.NetworkID != h.network.value.ID || h.network.value.ID == "" && h.network.step != nil {
		p.refuse("%s is on network %s, and the input puts it on another. %s", h.Name, p.networkName(port.NetworkID), rebuildAdvice)
	}
	if subnet := h.subnet.value; subnet.ID != "" && port.NetworkID == subnet.NetworkID && !port.On(subnet.ID) && cmp.Or(h.Subnet.Value, p.want.Network.CIDR) == subnet.CIDR {
		p.refuse("%s has the address %s, and subnet_cidr puts it on %s. %s", h.Name, port.IP(), subnet.CIDR, rebuildAdvice)
	}
	if device := port.DeviceID; device != "" && !slices.ContainsFunc(servers(h.have), func(s cloud.Server) bool { return s.ID == device }) {
		p.refuse("port %s is in use by %s, which is not the cluster's %s; detach it, or if that server is gone, free the port with `openstack port set --device '' --device-owner '' %s`", port, device, h.Name, port.ID)
	}
	changes := slices.Sorted(maps.Keys(p.portRequest(h).Changes(port)))
	p.refuseOwnersSettings(h, slices.Contains(changes, "allowed_address_pairs"), slices.Contains(changes, "port_security_enabled"))
	if len(changes) > 0 || len(p.newGroups(h)) > 0 && !p.unfiltered(h.place) {
		h.portReady = p.add(apply.Update, "port "+h.Name, strings.ReplaceAll(some(changes), "_", " "), func(ctx context.Context) error {
			return p.cloud.UpdatePort(ctx, port, p.portRequest(h))
		}, slices.Concat(p.portNeeds(h), p.firewallOf(h))...)
	}
}

// take reserves a particular address, if it is on the subnet and free.
func (p *planner) take(at place, ip string) bool {
	key := at.subnet.value.ID + ip
	prefix, _ := netip.ParsePrefix(p.cidr(at))
	address, _ := netip.ParseAddr(ip)
	reserved := address == prefix.Addr() || !prefix.Contains(address.Next()) || // the network's address and its broadcast
		ip == at.subnet.value.Gateway || at.subnet.step != nil && address == prefix.Addr().Next()
	if !prefix.Contains(address) || reserved || p.taken[key] {
		return false
	}
	p.taken[key] = true
	return !slices.ContainsFunc(slices.Concat(p.now.Ports, p.now.NeighboursAt(ip)), func(port cloud.Port) bool {
		return port.On(at.subnet.value.ID) && port.Has(ip) && p.gone[port.ID] == nil
	})
}

func (p *planner) checkSubnetSize(newcomers []*host) {
	subnet := p.home.subnet.value
	prefix, _ := netip.ParsePrefix(p.cidr(p.home))
	size, used := 1<<(32-prefix.Bits())-3, 1 // the network, gateway and broadcast addresses; and DHCP's
	if p.home.subnet.step == nil {
		ports := p.now.Ports
		if p.home.network.value.Ours { // a borrowed network can be huge, and shows only the project's ports
			ports = slices.Concat(ports, p.now.NeighboursOn(subnet.NetworkID))
		}
		size, used = 0, len(slice.Filter(ports, func(port cloud.Port) bool { return port.On(subnet.ID) && port.IP() != subnet.Gateway }))
		for _, pool := range subnet.Pools {
			size += ordinal(pool.End) - ordinal(pool.Start) + 1
		}
	}
	needed := len(slice.Filter(newcomers, func(h *host) bool { return h.subnet == p.home.subnet }))
	if p.api != nil && p.api.step != nil {
		needed += 2 // its VIP, and its amphora's or its monitor's own
	}
	if size > 0 && used+needed > size {
		p.refuse("subnet_cidr is %s, which is too small: %d addresses needed, %d used, %d in all; use a larger range", prefix, needed, used, size)
	}
}

func ordinal(ip string) int {
	if address, err := netip.ParseAddr(ip); err == nil && address.Is4() {
		return int(binary.BigEndian.Uint32(address.AsSlice()))
	}
	return 0
}

func (p *planner) removePorts() {
	kept := map[string]bool{}
	for _, h := range p.hosts {
		if h.have.Port != nil {
			kept[h.have.Port.ID] = true
		}
	}
	ours, attached := map[string]*cloud.Server{}, p.now.AddressesByPort()
	for _, server := range p.now.Servers {
		ours[server.ID] = &server
	}
	for _, port := range p.now.Ports {
		switch stranger := slice.Find(p.now.OtherServers, func(s cloud.Server) bool { return s.ID == port.DeviceID }); {
		case kept[port.ID] || ours[port.DeviceID] != nil && p.gone[port.DeviceID] == nil:
		case stranger != nil:
			p.refuse("the cluster's port %s is in use by server %s, which is not the cluster's; detach it with `openstack server remove port %s %s`", port, stranger, stranger.ID, port.ID)
		default:
			// Until the member is gone, the address must not pass to somebody else.
			step := p.add(apply.Delete, "port "+port.Name, port.IP(), with(p.cloud.DeletePort, port), p.membersSet)
			p.gone[port.ID] = step
			if address := attached[port.ID]; address != nil {
				step.After = []*apply.Step{p.gone[address.ID]}
			}
			// A destroy deletes the port first, which spares Neutron its costliest work: Nova's unbinding of it.
			// Not so if the server can be found only through its port.
			if server := ours[port.DeviceID]; server != nil && p.want.Absent && !server.Unlisted {
				p.gone[server.ID].After = append(p.gone[server.ID].After, step)
			} else {
				step.Needs = append(step.Needs, p.gone[port.DeviceID])
			}
		}
	}
}
