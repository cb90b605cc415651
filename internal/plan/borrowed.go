package plan

import (
	"cmp"
	"net/netip"
	"slices"

	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

// This file finds the place of a host on an existing network, and what would not work there.

// borrow finds an existing network and the subnet to use on it. Failing a choice, that is the one in use.
func (p *planner) borrow(wanted, cidr spec.Setting, inUse []cloud.Port) place {
	network, found := need(p, p.now.Networks, wanted, "network", networkChoice)
	subnets := slice.Filter(p.now.Subnets, func(s cloud.Subnet) bool { return s.NetworkID == network.ID && s.Version == 4 })
	isUsed := func(s cloud.Subnet) bool {
		return slices.ContainsFunc(inUse, func(port cloud.Port) bool { return port.On(s.ID) })
	}
	subnet := slice.Find(subnets, func(s cloud.Subnet) bool { return s.CIDR == cidr.Value })
	if cidr.Value == "" {
		subnet = cmp.Or(slice.Find(subnets, isUsed), slice.Find(subnets, func(cloud.Subnet) bool { return len(subnets) == 1 }))
	}
	ranges := some(slice.Map(subnets, func(s cloud.Subnet) string { return s.CIDR }))
	switch {
	case subnet != nil || !found:
	case len(subnets) == 0:
		p.refuse("%s, which has no IPv4 subnet that this project can see; add one", wanted)
	case cidr.Value != "":
		p.refuse("%s, but %s, which has only %s", cidr, wanted, ranges)
	default:
		p.refuse("%s, which has the subnets %s; pick one with %s", wanted, ranges, cidr.Variable)
	}
	return place{existing(network), existing(*cmp.Or(subnet, &cloud.Subnet{}))}
}

// placeHost gives a host with a network_id or a subnet_cidr of its own its place.
func (p *planner) placeHost(h *host) {
	h.place = p.home
	homeID := p.home.network.value.ID
	onHomeNetwork := h.Network.Value == "" || h.Network.Value == homeID
	switch {
	case onHomeNetwork && (h.Subnet.Value == "" || h.Subnet.Value == p.cidr(p.home)):
	case h.Network.Value == "":
		p.refuse("%s, which picks a subnet of the host's network_id, but it has none; set that too", h.Subnet)
	case h.have.Port != nil:
		h.place = p.borrow(h.Network, h.Subnet, []cloud.Port{*h.have.Port})
	default:
		h.place = p.borrow(h.Network, h.Subnet, p.now.Ports)
	}
}

// isShared tells a place where other projects can have addresses too.
func (p *planner) isShared(at place) bool { return p.now.IsShared(at.network.value.ID) }

// isOthers tells a network of another project. By Neutron's default policy, only that project may give a port there a
// particular address, address pairs or a port security of its own.
func (p *planner) isOthers(at place) bool {
	return at.network.value.ID != "" && at.network.value.Project != p.now.Project
}

// refuseOwnersSettings takes a port that has such a setting already as proof that this cloud allows it.
func (p *planner) refuseOwnersSettings(h *host, setsPairs, setsSecurity bool) {
	if !p.isOthers(h.place) || !setsPairs && !setsSecurity {
		return
	}
	network := h.network.value
	ports := slice.Filter(slices.Concat(p.now.Ports, p.now.NeighboursOn(network.ID)), func(port cloud.Port) bool {
		return port.NetworkID == network.ID && port.Project == p.now.Project
	})
	hasPairs := func(port cloud.Port) bool { return len(port.AddressPairs) > 0 }
	hasOwnSecurity := func(port cloud.Port) bool {
		return port.PortSecurity != nil && network.PortSecurity != nil && *port.PortSecurity != *network.PortSecurity
	}
	const text = "%s is set, but network %s is another project's, and Neutron lets only its owner set that on a port; remove it, " +
		"or if your cloud allows it, show so by making one such port there yourself"
	if setsPairs && !slices.ContainsFunc(ports, hasPairs) {
		p.refuse(text, "k8s_allowed_address_pairs", network)
	}
	if setsSecurity && !slices.ContainsFunc(ports, hasOwnSecurity) {
		p.refuse(text, "port_security_enabled", network)
	}
}

// automaticSubnets lists the IPv6 subnets on which every port of the network gets an address.
func (p *planner) automaticSubnets(at place) []cloud.Subnet {
	return slice.Filter(p.now.Subnets, func(s cloud.Subnet) bool { return s.NetworkID == at.network.value.ID && s.Automatic() })
}

// refuseUnworkableSubnet is for a place that a server is about to be built in.
func (p *planner) refuseUnworkableSubnet(at place) {
	subnet := at.subnet.value
	if subnet.DHCP != nil && !*subnet.DHCP && !p.want.ConfigDrive {
		p.refuse("subnet %s has no DHCP, so a new server would never learn its address; set config_drive, or turn DHCP on", subnet)
	}
	// A subnet that has servers already is the user's proof that kubespray has other ranges than Berth was told of.
	if subnet.ID == "" && at.subnet.step == nil || slices.ContainsFunc(p.now.Ports, func(port cloud.Port) bool { return port.On(subnet.ID) && port.DeviceID != "" }) {
		return
	}
	hosts, _ := netip.ParsePrefix(p.cidr(at))
	for _, setting := range p.want.KubernetesRanges {
		if kubernetes, err := netip.ParsePrefix(setting.Value); err == nil && kubernetes.Overlaps(hosts) {
			p.refuse("the hosts' subnet is %s, but %s, and Kubernetes needs that range for itself; change subnet_cidr or %s", hosts, setting, setting.Variable)
		}
	}
}
