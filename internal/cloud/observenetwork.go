package cloud

import (
	"context"
	"fmt"
	"slices"

	"berth/internal/slice"
	"berth/internal/spec"
)

// This file is the part of an observation that reads Neutron.

func (o *observer) networks(ctx context.Context) error {
	err := together(ctx, o.ports, func(ctx context.Context) (err error) {
		o.Networks, err = observeMarked[Network](ctx, o.c.neutron.at("networks"))
		for _, external := range slice.Filter(o.Networks, func(n Network) bool { return n.External }) {
			o.c.memory.remember("networks", external.ID)
		}
		return err
	})
	if err != nil {
		return err
	}
	return o.subnets(ctx)
}

func (o *observer) ports(ctx context.Context) error {
	e := o.c.markedPorts(o.c.neutron)
	if o.want.Absent { // nothing else leads to a port that has lost its server, and whose description has been edited
		e = o.c.neutron.at("ports").where("project_id", o.Project)
	}
	ports, err := observeMarked[Port](ctx, e)
	o.filePorts(ports)
	return err
}

func (o *observer) filePorts(ports []Port) {
	filed := map[string]bool{}
	for _, port := range o.marked {
		filed[port.ID] = true
	}
	for _, port := range ports {
		if filed[port.ID] || port.Project != o.Project || readMark(port.Description).cluster != o.c.cluster {
			continue
		}
		filed[port.ID] = true
		o.marked = append(o.marked, port)
		o.c.memory.remember("ports", port.ID)
		if o.c.isNote(port) {
			o.Notes = append(o.Notes, Note{port})
		} else if port.Ours {
			o.Ports = append(o.Ports, port)
		}
	}
}

// strayPorts finds the ports that the list missed. It filters on the exact description, to which people add remarks.
func (o *observer) strayPorts(ctx context.Context) error {
	var serverIDs, names []string
	built := map[string]bool{}
	for _, m := range o.Machines() {
		built[m.Name] = m.Server != nil || m.Port != nil
		if m.Server != nil && m.Port == nil {
			serverIDs = append(serverIDs, m.Server.ID)
		}
	}
	for _, h := range o.want.Hosts {
		if !built[h.Name] && len(o.subnetsRead) > 0 {
			names = append(names, h.Name)
		}
	}
	plugged, err := o.c.portsWith(ctx, "device_id", serverIDs, func(p Port) string { return p.DeviceID })
	if err != nil {
		return err
	}
	named, err := o.c.portsWith(ctx, "name", names, func(p Port) string { return p.Name })
	o.filePorts(append(plugged, named...))
	return err
}

// subnets reads those of the networks that the cluster uses, unless it has already.
func (o *observer) subnets(ctx context.Context) error {
	used := o.usedNetworks()
	if slices.Equal(used, o.subnetsRead) {
		return nil
	}
	o.subnetsRead = used
	return together(ctx, func(ctx context.Context) error {
		subnets, err := observeMarked[Subnet](ctx, o.c.neutron.at("subnets").where("network_id", used...))
		o.Subnets = slice.Filter(subnets, func(s Subnet) bool { return slices.Contains(used, s.NetworkID) })
		return err
	}, func(ctx context.Context) error { return o.routerPorts(ctx, used) })
}

func (o *observer) routerPorts(ctx context.Context, networkIDs []string) error {
	const remembered = "router interfaces"
	e := o.c.neutron.at("ports").where("network_id", networkIDs...).where("device_owner", routerInterfaces...)
	ports, err := listMarked[Port](ctx, e)
	if err != nil {
		return err
	}
	missed, err := recall(ctx, e, "port", o.c.memory.known(remembered), ports, func(p Port) string { return p.ID })
	o.RouterPorts = slice.Filter(append(ports, missed...), func(p Port) bool { return p.IsRouterInterface() && slices.Contains(networkIDs, p.NetworkID) })
	for _, port := range o.RouterPorts {
		o.c.memory.remember(remembered, port.ID)
	}
	return err
}

func (o *observer) usedNetworks() []string {
	named := slice.Set(slice.Map(o.want.Hosts, func(h spec.Host) string { return h.Network.Value })...)
	if o.want.Network.Existing {
		named = append(named, o.want.Network.Name)
	}
	used := slice.Map(o.Ports, func(p Port) string { return p.NetworkID })
	for _, n := range o.Networks {
		if n.Ours || slices.Contains(named, n.ID) || slices.Contains(named, n.Name) {
			used = append(used, n.ID)
		}
	}
	return slice.Set(used...)
}

func (o *observer) securityGroups(ctx context.Context) error {
	groups, err := observeMarked[SecurityGroup](ctx, o.c.neutron.at("security-groups").where("project_id", o.Project))
	if isGone(err) && o.c.neutronLacks(ctx, "security-group") {
		return nil
	}
	for _, group := range groups {
		switch {
		case group.Project != o.Project:
		case !group.Ours:
			o.OtherGroups = append(o.OtherGroups, group)
		case isLock(group.Meta):
			o.Locked = true
		default:
			o.SecurityGroups = append(o.SecurityGroups, group)
		}
	}
	return err
}

// routing reads routers and floating IPs, which are one extension of Neutron.
func (o *observer) routing(ctx context.Context) error {
	awaitAddresses := inBackground(ctx, o.floatingIPs)
	routersErr := o.routers(ctx)
	addressesErr := awaitAddresses(true)
	o.HasRouters, o.HasFloatingIPs = routersErr == nil, addressesErr == nil
	for _, err := range []error{routersErr, addressesErr} {
		switch {
		case err == nil || unavailable(err) && o.c.neutronLacks(ctx, "router"):
		case forbidden(err):
			o.unreadRouting = err
		default:
			return err
		}
	}
	return nil
}

// judgeRouting lets a run go on without routers and floating IPs only if the cluster lives on a provider's network.
func (o *observer) judgeRouting() error {
	if o.unreadRouting == nil || o.c.unrouted.Load() {
		return nil
	}
	borrowsNetwork := !o.hasOwnNetwork() && (o.want.Network.Existing || len(o.Ports) > 0)
	mayHavePublicAPI := o.API() != nil && o.want.LoadBalancer == nil
	isPublic := len(o.want.Slots) > 0 || mayHavePublicAPI || o.anyServer(func(s Server) bool {
		return len(s.floatingAddresses()) > 0 || !slices.Contains(s.Record().Groups, spec.NoFloating)
	})
	if !borrowsNetwork || isPublic || len(o.RouterPorts) > 0 {
		return fmt.Errorf("the cluster may have a router or floating IPs, but %w; where they are forbidden, use an existing network "+
			"and hosts without floating IPs", o.unreadRouting)
	}
	o.c.unrouted.Store(true) // after a destroy, nothing is left to show it
	return nil
}

// neutronLacks tells whether Neutron itself says that it has no such extension. A 404 may come from any proxy.
func (c *Client) neutronLacks(ctx context.Context, alias string) bool {
	extensions, err := offered[struct{ Alias string }](ctx, c.neutron.at("extensions"), "extensions")
	return err == nil && !slices.Contains(extensions, struct{ Alias string }{alias})
}

func (o *observer) routers(ctx context.Context) error {
	routers, err := observeMarked[Router](ctx, o.c.neutron.at("routers").where("project_id", o.Project))
	o.Routers = slice.Filter(routers, func(r Router) bool { return r.Project == o.Project })
	named := o.want.Network.Router
	if err != nil || !spec.IsUUID(named) || slices.ContainsFunc(o.Routers, func(r Router) bool { return r.ID == named }) {
		return err
	}
	shared, err := get[Router](ctx, o.c.neutron.at("routers", named), "router")
	if unavailable(err) { // the plan refuses it
		return nil
	}
	o.Routers = append(o.Routers, shared)
	return err
}

func (o *observer) floatingIPs(ctx context.Context) error {
	addresses, err := observeMarked[FloatingIP](ctx, o.c.neutron.at("floatingips").where("project_id", o.Project))
	o.FloatingIPs = slice.Filter(addresses, func(f FloatingIP) bool { return f.Project == o.Project })
	for _, address := range o.FloatingIPs { // the supplied ones too
		o.c.memory.remember("floatingips", address.ID)
	}
	return err
}

// witnessedFloatingIPs lists them again if Nova shows one that the list lacks. Nova's view can be the stale one.
func (o *observer) witnessedFloatingIPs(ctx context.Context) error {
	listed := map[string]bool{}
	for _, address := range o.FloatingIPs {
		listed[address.Address] = true
	}
	missed := o.anyServer(func(s Server) bool {
		return slices.ContainsFunc(s.floatingAddresses(), func(address string) bool { return !listed[address] })
	})
	// No second look follows an inventory, and nothing but the list knows the load balancer's.
	unconfirmed := o.want.InventoryOnly && o.API() != nil && o.AddressesByPort()[o.API().PortID] == nil
	if (missed || unconfirmed) && o.HasFloatingIPs {
		return o.floatingIPs(ctx)
	}
	return nil
}

func (o *observer) routerSubnets(ctx context.Context) error {
	named := o.want.Network.Router
	router := slice.Find(o.Routers, func(r Router) bool { return named != "" && (r.ID == named || r.Name == named) })
	if router == nil || o.want.Absent || slices.ContainsFunc(o.RouterPorts, func(p Port) bool { return p.DeviceID == router.ID }) {
		return nil
	}
	ports, err := o.c.portsWith(ctx, "device_id", []string{router.ID}, func(p Port) string { return p.DeviceID })
	subnetIDs := slice.Set(slice.Map(ports, func(p Port) string { return IPv4(p.FixedIPs).SubnetID })...)
	if err != nil || len(subnetIDs) == 0 {
		return err
	}
	subnets, err := listMarked[Subnet](ctx, o.c.neutron.at("subnets").where("id", subnetIDs...))
	o.RouterSubnets = slice.Filter(subnets, func(s Subnet) bool { return slices.Contains(subnetIDs, s.ID) })
	return err
}
