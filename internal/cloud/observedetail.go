package cloud

import (
	"context"
	"net/http"
	"slices"

	"berth/internal/slice"
	"berth/internal/spec"
)

// This file is the second round of an observation: what is worth reading only when the first shows work to do.

// unbuilt lists the hosts that need a new server.
func (o observer) unbuilt() []spec.Host {
	built := map[string]bool{}
	for _, server := range o.Servers {
		if !server.NeverBooted() && !server.Leaving() {
			built[server.Record().Host] = true
		}
	}
	return slice.Filter(o.want.Hosts, func(h spec.Host) bool { return !built[h.Name] })
}

func (o observer) keypairs(ctx context.Context) (err error) {
	if o.want.Absent || len(o.unbuilt()) > 0 {
		o.Keypairs, err = o.c.listKeypairs(ctx)
	}
	return err
}

func (o observer) serverOffers(ctx context.Context) error {
	hosts := o.unbuilt()
	if len(hosts) == 0 {
		return nil
	}
	tasks := []func(context.Context) error{load(&o.Zones, o.c.nova.at("os-availability-zone"), "availabilityZoneInfo"), o.imageIDs}
	if o.HasVolumes && slices.ContainsFunc(hosts, func(h spec.Host) bool { return h.VolumeSize > 0 }) {
		tasks = append(tasks, load(&o.VolumeTypes, o.c.cinder.at("types"), "volume_types"),
			load(&o.VolumeZones, o.c.cinder.at("os-availability-zone"), "availabilityZoneInfo"))
	}
	return together(ctx, tasks...)
}

func (o observer) loadBalancerOffers(ctx context.Context) error {
	if o.NoLoadBalancers != nil {
		return nil
	}
	want, octavia := o.want.LoadBalancer, o.c.octavia
	var tasks []func(context.Context) error
	controller := o.want.CloudController || slices.ContainsFunc(o.Servers, func(s Server) bool { return s.Record().CloudController })
	if o.API() == nil && (want != nil || controller) {
		tasks = append(tasks, load(&o.Providers, octavia.at("providers"), "providers"))
	}
	if want != nil && want.Flavor != "" && (o.API() == nil || !spec.IsUUID(want.Flavor)) { // a name, also to see drift
		tasks = append(tasks, load(&o.LoadBalancerFlavors, octavia.at("flavors"), "flavors"))
	}
	if o.API() == nil && want != nil && want.Zone != "" {
		tasks = append(tasks, load(&o.LoadBalancerZones, octavia.at("availabilityzones"), "availability_zones"))
	}
	return together(ctx, tasks...)
}

// neighbours matter when something of ours is to be deleted, or when an address on our network is to be taken.
func (o observer) neighbours(ctx context.Context) error {
	filters := map[string][]string{}
	lacksAPI := o.want.LoadBalancer != nil && o.API() == nil
	growing := lacksAPI || len(o.Ports) < len(o.want.Hosts)
	// A borrowed network can be huge, so it is read only if a particular address is wanted on it.
	choosing := growing && len(o.Ports) < len(o.Servers) || lacksAPI && (len(o.Servers) > 0 || o.want.LoadBalancer.VIP != "")
	for _, n := range o.Networks {
		used := slices.ContainsFunc(o.Subnets, func(s Subnet) bool { return s.NetworkID == n.ID })
		if n.Ours && (o.want.Absent || growing) || used && choosing {
			filters["network_id"] = append(filters["network_id"], n.ID)
		}
	}
	for _, r := range o.Routers {
		if r.Ours && o.want.Absent {
			filters["device_id"] = append(filters["device_id"], r.ID)
		}
	}
	for _, g := range o.SecurityGroups {
		wanted := slices.ContainsFunc(o.want.SecurityGroups, func(w spec.SecurityGroup) bool { return w.Name == g.Name })
		if !wanted && (o.want.Absent || len(o.want.Hosts) > 0) {
			filters["security_groups"] = append(filters["security_groups"], g.ID)
		}
	}
	found := make(chan []Port, len(filters))
	var tasks []func(context.Context) error
	for key, values := range filters {
		tasks = append(tasks, func(ctx context.Context) error {
			ports, err := listMarked[Port](ctx, o.c.neutron.at("ports").where(key, values...))
			if found <- ports; key == "security_groups" && status(err) == http.StatusBadRequest { // a filter that Neutron got in Rocky
				return nil
			}
			return err
		})
	}
	err := together(ctx, tasks...)
	close(found)
	for ports := range found {
		o.Neighbours = append(o.Neighbours, slice.Filter(ports, func(p Port) bool { return !p.Ours })...)
	}
	slices.SortFunc(o.Neighbours, func(a, b Port) int { return a.compareAge(b.Meta) })
	o.Neighbours = slices.CompactFunc(o.Neighbours, func(a, b Port) bool { return a.ID == b.ID })
	return err
}

func (o observer) routerSubnets(ctx context.Context) error {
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
