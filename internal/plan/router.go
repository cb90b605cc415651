package plan

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

// uplink returns the router's interface at the subnet's gateway address, or nil.
func (p *planner) uplink(subnet cloud.Subnet) *cloud.Port {
	return slice.Find(p.now.RouterPorts, func(port cloud.Port) bool { return port.On(subnet.ID) && port.IP() == subnet.Gateway })
}

func (p *planner) planRouter() {
	subnet := p.home.subnet
	uplink := p.uplink(subnet.value)
	joined := func(r cloud.Router) bool { return uplink != nil && r.ID == uplink.DeviceID }
	router := slice.Find(p.now.Routers, func(r cloud.Router) bool { return joined(r) || uplink == nil && r.Ours })
	switch wanted := named("router_id", p.want.Network.Router); {
	case wanted.Value != "":
		given, found := need(p, p.now.Routers, wanted, "router", func(r cloud.Router) cloud.Choice { return cloud.Choice{ID: r.ID, Name: r.Name} })
		if found && uplink != nil && !joined(given) {
			p.refuse("%s, but the cluster's subnet is on router %s. %s", wanted, uplink.DeviceID, rebuildAdvice)
		}
		own, _ := netip.ParsePrefix(p.cidr(p.home))
		for _, other := range p.now.RouterSubnets {
			if prefix, _ := netip.ParsePrefix(other.CIDR); prefix.Overlaps(own) {
				p.refuse("subnet_cidr is %s, which overlaps %s on router %s; choose another range", own, prefix, given)
			}
		}
		p.router = existing(given)
	case router != nil && router.Ours:
		p.router = p.keepRouter(*router)
	case router != nil:
		p.router = existing(*router)
	case uplink != nil: // another project's router
		return
	case !p.now.HasRouters || len(p.externalNetworks()) == 0 && p.want.Network.External == "":
		p.refuse("the cloud offers no router to an external network, so a new network would be cut off; to use a provider network, set use_existing_network and network_name")
		return
	default:
		p.Needs[cloud.Routers]++
		p.externalID = p.chooseExternal()
		name := p.want.Name + "-router"
		p.router = create(p, "router "+name, "to "+p.networkName(p.externalID), func(ctx context.Context) (cloud.Router, error) {
			return p.cloud.CreateRouter(ctx, name, p.externalID)
		})
	}
	p.externalID = cmp.Or(p.externalID, p.router.value.Gateway.NetworkID)
	p.routed = []*apply.Step{p.router.step}
	if uplink == nil {
		p.Needs[cloud.Ports]++
		p.routed = append(p.routed, p.add(apply.Create, "router interface", "on "+p.cidr(p.home), func(ctx context.Context) error {
			return p.cloud.JoinSubnet(ctx, p.router.value.ID, subnet.value.ID)
		}, p.router.step, subnet.step))
	}
}

func (p *planner) keepRouter(have cloud.Router) *future[cloud.Router] {
	router := existing(have)
	if p.externalID = have.Gateway.NetworkID; p.externalID == "" || p.want.Network.External != "" {
		wanted := p.chooseExternal()
		if p.externalID = cmp.Or(p.externalID, wanted); wanted != "" && wanted != p.externalID {
			p.refuse("external_net is %q, but the cluster's router leads to %s. %s", p.want.Network.External, p.networkName(p.externalID), rebuildAdvice)
		}
	}
	if have.Gateway.NetworkID == "" || !have.Up {
		router.step = p.add(apply.Update, "router "+have.Name, "enabled, with its gateway", func(ctx context.Context) (err error) {
			router.value, err = p.cloud.RestoreRouter(ctx, have, p.externalID)
			return err
		})
	}
	return router
}

func (p *planner) externalNetworks() []cloud.Network {
	return slice.Filter(p.now.Networks, func(n cloud.Network) bool { return n.External })
}

// chooseExternal takes the first of the settings that is given, and by default external_net and then floatingip_pool.
// With none, it takes the network of the user's addresses, or the only one.
func (p *planner) chooseExternal(settings ...spec.Setting) string {
	networks := p.externalNetworks()
	for _, s := range append(settings, named("external_net", p.want.Network.External), named("floatingip_pool", p.want.Network.Pool)) {
		if s.Value != "" {
			network, _ := need(p, networks, s, "external network", networkChoice)
			return network.ID
		}
	}
	for _, s := range p.want.Slots {
		if supplied := slice.Find(p.now.FloatingIPs, func(f cloud.FloatingIP) bool { return f.Address == s.Address }); supplied != nil {
			return supplied.NetworkID
		}
	}
	if len(networks) == 1 {
		return networks[0].ID
	}
	p.refuse("set external_net to one of the cloud's external networks: %s", some(slice.Map(networks, cloud.Network.String)))
	return ""
}

func (p *planner) networkName(networkID string) string {
	if network := slice.Find(p.now.Networks, func(n cloud.Network) bool { return n.ID == networkID }); network != nil {
		return cloud.Printable(cmp.Or(network.Name, networkID))
	}
	return networkID
}

// exits returns the external networks that a place is routed to, and whether that is all of them.
func (p *planner) exits(at place) (networkIDs []string, allKnown bool) {
	if at.subnet == p.home.subnet && p.router != nil {
		return slice.Set(p.externalID), p.externalID != "" || p.router.value.ID != "" && p.router.step == nil
	}
	routers, allKnown := p.now.Gateways(at.subnet.value)
	return slice.Set(slice.Map(routers, func(r cloud.Router) string { return r.Gateway.NetworkID })...), allKnown
}

// leaveRouter plans the removal of the subnet's uplink. Neutron refuses it while a floating IP leads through it.
func (p *planner) leaveRouter(subnet cloud.Subnet) *apply.Step {
	uplink := p.uplink(subnet)
	if uplink == nil {
		return nil
	}
	var needs, releases []*apply.Step
	for _, address := range slice.Filter(p.now.FloatingIPs, func(f cloud.FloatingIP) bool { return f.RouterID == uplink.DeviceID }) {
		if release := p.gone[address.ID]; release != nil { // one that fails still detaches the address
			releases = append(releases, release)
		} else {
			needs = append(needs, p.gone[address.PortID])
		}
	}
	if router := slice.Find(p.now.Routers, func(r cloud.Router) bool { return r.ID == uplink.DeviceID }); router != nil {
		for _, route := range router.Routes {
			if !contains(subnet.CIDR, route.Nexthop) {
				continue
			}
			if router.Ours {
				needs = append(needs, p.add(apply.Delete, "routes of router "+router.Name, "", with(p.cloud.ClearRoutes, *router)))
				break
			}
			p.refuse("router %s has a route to %s through %s, which holds the cluster's subnet; remove it with `openstack router unset --route destination=%s,gateway=%s %s`",
				router, route.Destination, route.Nexthop, route.Destination, route.Nexthop, router.ID)
		}
	}
	step := p.add(apply.Delete, "router interface", "on "+subnet.CIDR, func(ctx context.Context) error {
		return p.cloud.LeaveSubnet(ctx, uplink.DeviceID, subnet)
	}, needs...)
	step.After = releases
	return step
}

func (p *planner) removeRouters(unplugged []*apply.Step) {
	for _, router := range p.now.Routers {
		// It may also serve hosts on a network that the input calls an existing one.
		serves := slices.ContainsFunc(p.hosts, func(h *host) bool {
			uplink := p.uplink(h.subnet.value)
			return uplink != nil && uplink.DeviceID == router.ID
		})
		if router.Ours && !serves && (p.router == nil || router.ID != p.router.value.ID) {
			p.refuseBlockersOf(router)
			p.add(apply.Delete, "router "+router.Name, "", with(p.cloud.DeleteRouter, router), unplugged...)
		}
	}
}

func contains(cidr, ip string) bool {
	prefix, _ := netip.ParsePrefix(cidr)
	address, _ := netip.ParseAddr(ip)
	return prefix.Contains(address)
}
