package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

const rebuildAdvice = "Berth never rebuilds a cluster's network; change it back, or destroy the cluster first"

func networkChoice(n cloud.Network) cloud.Choice { return cloud.Choice{ID: n.ID, Name: n.Name} }

func (p *planner) planNetwork() {
	want := p.want.Network
	own, inUse := p.ownNetwork(), p.networkInUse()
	switch {
	case want.Existing:
		p.home = p.borrow(named("network_name", want.Name), named("subnet_cidr", want.CIDR), p.homePorts())
		if id := p.home.network.value.ID; own != nil && id != "" && id != own.ID {
			p.refuse("use_existing_network is set, but the cluster has its own network %s. %s", own, rebuildAdvice)
		}
	case own == nil && inUse != "": // adopted on a network that is not the cluster's alone
		p.home = p.borrow(named("the hosts' network", inUse), named("subnet_cidr", ""), p.homePorts())
	default:
		p.home.network = p.planOwnNetwork(own)
		p.home.subnet = p.planOwnSubnet()
		p.planRouter()
	}
	if cidr := p.home.subnet.value.CIDR; want.CIDR != "" && cidr != "" && cidr != want.CIDR {
		p.refuse("subnet_cidr is %s, but the cluster's subnet is %s. %s", want.CIDR, cidr, rebuildAdvice)
	}
	for _, h := range p.hosts {
		p.placeHost(h)
	}
}

// ownNetwork returns the marked network. Of twins, it is the one in use.
func (p *planner) ownNetwork() *cloud.Network {
	inUse := p.networkInUse()
	hasNotes := func(n cloud.Network) bool {
		return slices.ContainsFunc(p.now.Notes, func(note cloud.Note) bool { return note.NetworkID() == n.ID })
	}
	networks := slice.PreferFirst(p.now.Networks, func(n cloud.Network) bool { return n.ID == inUse }, hasNotes, func(n cloud.Network) bool { return len(n.SubnetIDs) > 0 })
	return slice.Find(networks, func(n cloud.Network) bool { return n.Ours })
}

func (p *planner) networkInUse() string {
	if ports := p.homePorts(); len(ports) > 0 {
		return ports[0].NetworkID
	}
	return ""
}

// homePorts lists the ports of the hosts that have no network of their own.
func (p *planner) homePorts() (ports []cloud.Port) {
	for _, h := range p.hosts {
		if h.have.Port != nil && h.Network.Value == "" {
			ports = append(ports, *h.have.Port)
		}
	}
	return ports
}

func (p *planner) planOwnNetwork(own *cloud.Network) *future[cloud.Network] {
	want := p.want.Network
	if own == nil {
		p.Needs[cloud.Networks]++
		want.Name = cmp.Or(want.Name, p.want.Name+"-network")
		return create(p, "network "+want.Name, "", func(ctx context.Context) (cloud.Network, error) { return p.cloud.CreateNetwork(ctx, want) })
	}
	var changes []string
	for setting, differs := range map[string]bool{
		"name": want.Name != "" && want.Name != own.Name, "MTU": want.MTU != 0 && want.MTU != own.MTU,
		"DNS domain": want.DNSDomain != "" && want.DNSDomain != own.DNSDomain, "admin state": !own.Up,
		"port security": want.PortSecurity != nil && own.PortSecurity != nil && *want.PortSecurity != *own.PortSecurity,
	} {
		if differs {
			changes = append(changes, setting)
		}
	}
	network := existing(*own)
	if len(changes) > 0 {
		network.step = p.add(apply.Update, "network "+own.Name, some(slice.Set(changes...)), func(ctx context.Context) error {
			return p.cloud.UpdateNetwork(ctx, *own, want)
		})
	}
	return network
}

func (p *planner) planOwnSubnet() *future[cloud.Subnet] {
	want, network := p.want.Network, p.home.network
	own := slice.Find(p.now.Subnets, func(s cloud.Subnet) bool { return s.Ours && s.NetworkID == network.value.ID })
	if own == nil {
		for _, unmarked := range p.now.Subnets {
			if slices.ContainsFunc(p.homePorts(), func(port cloud.Port) bool { return port.On(unmarked.ID) }) && unmarked.Version == 4 {
				p.refuseUnmarked("subnet", unmarked.Meta)
			}
		}
		p.Needs[cloud.Subnets]++
		name, cidr := p.want.Name+"-internal-network", cmp.Or(want.CIDR, spec.DefaultCIDR)
		return create(p, "subnet "+name, cidr, func(ctx context.Context) (cloud.Subnet, error) {
			if err := p.exposedHosts(); err != nil { // only a new network shows whether new networks have port security
				return cloud.Subnet{}, err
			}
			return p.cloud.CreateSubnet(ctx, name, network.value.ID, cidr, want.Nameservers)
		}, network.step)
	}
	if want.Nameservers != nil && !slices.Equal(want.Nameservers, own.Nameservers) {
		p.add(apply.Update, "subnet "+own.Name, "DNS servers ["+strings.Join(want.Nameservers, ", ")+"]", func(ctx context.Context) error {
			return p.cloud.SetNameservers(ctx, *own, want.Nameservers)
		})
	}
	return existing(*own)
}

// cidr is the range of a place's subnet, known even before the subnet exists.
func (p *planner) cidr(at place) string {
	return cmp.Or(at.subnet.value.CIDR, p.want.Network.CIDR, spec.DefaultCIDR)
}

// subnets lists the ranges of the cluster's subnet, and of any others that hosts are on.
func (p *planner) subnets() []string {
	return slice.Set(append(slice.Map(p.hosts, func(h *host) string { return p.cidr(h.place) }), p.cidr(p.home))...)
}

// privateSubnets leaves out those on which other projects can have addresses too.
func (p *planner) privateSubnets() []string {
	places := append(slice.Map(p.hosts, func(h *host) place { return h.place }), p.home)
	return slice.Set(slice.Map(slice.Filter(places, func(at place) bool { return !p.isShared(at) }), p.cidr)...)
}

// portSecurity is what ports at a place are to have, or nil to follow the network. A network's setting is only the default
// for new ports, so turning it off by hand takes no host's firewall away.
func (p *planner) portSecurity(at place) *bool {
	if want := p.want.Network; want.PortSecurity != nil || want.Unfiltered {
		return want.PortSecurity
	}
	filtered := slice.Find(p.now.Ports, func(port cloud.Port) bool {
		return port.NetworkID == at.network.value.ID && port.PortSecurity != nil && *port.PortSecurity
	})
	return cmp.Or(filtered, &cloud.Port{}).PortSecurity
}

// unfiltered tells whether security groups have no effect at a place.
func (p *planner) unfiltered(at place) bool {
	inherited := at.network.value.PortSecurity
	return p.want.Network.Unfiltered || inherited != nil && !*inherited && p.portSecurity(at) == nil
}

// removeNetworks deletes the networks and routers that are ours and not in use: twins, or all of them in a destroy.
func (p *planner) removeNetworks() {
	var unplugged []*apply.Step
	for _, network := range p.now.Networks {
		if !network.Ours || !p.want.Absent && network.ID == p.home.network.value.ID {
			continue
		}
		p.refuseBlockersOn(network)
		needs := slices.Clone(p.notesGone[network.ID])
		for _, port := range p.now.Ports {
			if port.NetworkID == network.ID {
				needs = append(needs, p.gone[port.ID])
			}
		}
		for _, port := range p.now.NeighboursOn(network.ID) {
			needs = append(needs, p.gone[port.DeviceID])
		}
		for _, lb := range p.now.LoadBalancers {
			if lb.NetworkID == network.ID {
				needs = append(needs, p.gone[lb.ID])
			}
		}
		for _, subnet := range p.now.Subnets {
			if subnet.Ours && subnet.NetworkID == network.ID {
				step := p.leaveRouter(subnet)
				needs, unplugged = append(needs, step), append(unplugged, step)
			}
		}
		p.add(apply.Delete, "network "+network.Name, "with its subnet", with(p.cloud.DeleteNetwork, network), needs...)
	}
	p.removeRouters(unplugged)
}
