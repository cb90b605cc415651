package cloud

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"berth/internal/spec"
)

// An observer fills a snapshot with lists that run side by side. Their number does not grow with the cluster.
type observer struct {
	*Snapshot
	c    *Client
	want *spec.Cluster
}

// Observe reads all that a plan for this input needs.
func (c *Client) Observe(ctx context.Context, want *spec.Cluster) (*Snapshot, error) {
	o := observer{&Snapshot{Project: c.project, Offers: Offers{Images: map[string][]Image{}}}, c, want}
	err := together(ctx, o.networks, o.routers, o.securityGroups, o.floatingIPs, o.servers, o.serverGroups, o.volumes, o.loadBalancers, o.flavors, o.imageNames)
	if err == nil {
		err = o.holders(ctx)
	}
	if err == nil {
		err = together(ctx, o.neighbours, o.keypairs, o.serverOffers, o.loadBalancerOffers)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the cloud: %w", err)
	}
	return o.Snapshot, nil
}

func (o observer) networks(ctx context.Context) error {
	neutron := o.c.neutron
	err := together(ctx, func(ctx context.Context) (err error) {
		o.Networks, err = listMarked[Network](ctx, neutron.at("networks"))
		return err
	}, func(ctx context.Context) (err error) {
		o.Ports, err = listOurs[Port](ctx, neutron.at("ports"))
		return err
	})
	named := Set(Map(o.want.Hosts, func(h spec.Host) string { return h.Network.Value })...)
	if o.want.Network.Existing {
		named = append(named, o.want.Network.Name)
	}
	used := Map(o.Ports, func(p Port) string { return p.NetworkID })
	for _, n := range o.Networks {
		if n.Ours || slices.Contains(named, n.ID) || slices.Contains(named, n.Name) {
			used = append(used, n.ID)
		}
	}
	if used = Set(used...); err != nil || len(used) == 0 {
		return err
	}
	return together(ctx, func(ctx context.Context) error {
		subnets, err := listMarked[Subnet](ctx, neutron.at("subnets").where("network_id", used...))
		o.Subnets = Filter(subnets, func(s Subnet) bool { return slices.Contains(used, s.NetworkID) })
		return err
	}, func(ctx context.Context) error {
		ports, err := listMarked[Port](ctx, neutron.at("ports").where("network_id", used...).where("device_owner", routerInterfaces...))
		o.RouterPorts = Filter(ports, func(p Port) bool { return p.IsRouterInterface() && slices.Contains(used, p.NetworkID) })
		return err
	})
}

func (o observer) routers(ctx context.Context) error {
	routers, err := listMarked[Router](ctx, o.c.neutron.at("routers").where("project_id", o.Project))
	if unavailable(err) {
		return nil
	}
	o.HasRouters = true
	o.Routers = Filter(routers, func(r Router) bool { return r.Project == o.Project })
	if named := o.want.Network.Router; err == nil && spec.IsUUID(named) && Find(o.Routers, func(r Router) bool { return r.ID == named }) == nil {
		shared, err := get[Router](ctx, o.c.neutron.at("routers", named), "router")
		if unavailable(err) {
			return nil
		}
		o.Routers = append(o.Routers, shared)
		return err
	}
	return err
}

func (o observer) securityGroups(ctx context.Context) error {
	groups, err := listOurs[SecurityGroup](ctx, o.c.neutron.at("security-groups"))
	o.SecurityGroups = Filter(groups, func(g SecurityGroup) bool { return !isLock(g) })
	o.Locked = slices.ContainsFunc(groups, isLock)
	if isGone(err) { // a cloud without security groups
		return nil
	}
	return err
}

func (o observer) floatingIPs(ctx context.Context) (err error) {
	o.FloatingIPs, err = o.c.listFloatingIPs(ctx)
	if o.HasFloatingIPs = !unavailable(err); !o.HasFloatingIPs {
		return nil
	}
	return err
}

func (o observer) servers(ctx context.Context) error {
	servers, err := o.c.listServers(ctx, o.c.cluster+"-")
	o.file(servers...)
	return err
}

func (o observer) file(servers ...Server) {
	for _, server := range servers {
		if server.Ours {
			o.Servers = append(o.Servers, server)
		} else {
			o.OtherServers = append(o.OtherServers, server)
		}
	}
}

// holders finds the servers that have our ports or volumes and that the list missed: strangers, renamed ones, and those
// in a cell that Nova silently skipped.
func (o observer) holders(ctx context.Context) error {
	listed := map[string]bool{}
	for _, server := range slices.Concat(o.Servers, o.OtherServers) {
		listed[server.ID] = true
	}
	holders := Map(o.Ports, func(p Port) string { return p.DeviceID })
	for _, volume := range o.Volumes {
		holders = append(holders, volume.ServerIDs()...)
	}
	for _, serverID := range Filter(Set(holders...), func(serverID string) bool { return !listed[serverID] }) {
		server, err := o.c.getServer(ctx, serverID)
		if err != nil {
			return err
		}
		if server != nil {
			server.Unlisted = true
			o.file(*server)
		}
	}
	return nil
}

func (o observer) serverGroups(ctx context.Context) (err error) {
	o.ServerGroups, err = o.c.listServerGroups(ctx)
	return err
}

func (o observer) volumes(ctx context.Context) (err error) {
	o.Volumes, err = o.c.listVolumes(ctx)
	if o.HasVolumes = o.c.cinder != nil && !unavailable(err); !o.HasVolumes {
		return nil
	}
	return err
}

func (o observer) loadBalancers(ctx context.Context) error {
	if o.c.octavia == nil {
		o.NoLoadBalancers = errors.New("the cloud's catalog has no Octavia")
		return nil
	}
	return together(ctx, func(ctx context.Context) (err error) {
		if o.LoadBalancers, err = o.c.listLoadBalancers(ctx); unavailable(err) {
			o.NoLoadBalancers = fmt.Errorf("%w; your user may need the role load-balancer_member", err)
			return nil
		}
		if api := o.API(); api != nil && !o.want.Absent {
			o.Parts, err = o.c.readParts(ctx, *api)
		}
		return err
	}, func(ctx context.Context) (err error) {
		if o.want.LoadBalancer != nil {
			o.OctaviaVersion, err = o.c.octaviaVersion(ctx)
		}
		return err
	})
}

func (o observer) flavors(ctx context.Context) error {
	if len(o.want.Hosts) == 0 {
		return nil
	}
	return load(&o.Flavors, o.c.nova.at("flavors", "detail"), "flavors")(ctx)
}

func imagesOf(hosts []spec.Host, byID bool) []string {
	return Filter(Set(Map(hosts, func(h spec.Host) string { return h.Image.Value })...), func(image string) bool { return spec.IsUUID(image) == byID })
}

// imageNames are needed to see drift, whereas IDs can be compared as they are.
func (o observer) imageNames(ctx context.Context) error {
	return o.c.findImages(ctx, &o.Offers, imagesOf(o.want.Hosts, false))
}

// unbuilt lists the hosts that need a new server.
func (o observer) unbuilt() []spec.Host {
	built := map[string]bool{}
	for _, server := range o.Servers {
		if !server.NeverBooted() && !server.Leaving() {
			built[server.Record().Host] = true
		}
	}
	return Filter(o.want.Hosts, func(h spec.Host) bool { return !built[h.Name] })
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
	tasks := []func(context.Context) error{
		load(&o.Zones, o.c.nova.at("os-availability-zone"), "availabilityZoneInfo"),
		func(ctx context.Context) error { return o.c.findImages(ctx, &o.Offers, imagesOf(hosts, true)) },
	}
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
	if o.API() == nil && want != nil && want.Flavor != "" {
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
			if found <- ports; key == "security_groups" && status(err) == 400 { // a filter that Neutron got in Rocky
				return nil
			}
			return err
		})
	}
	err := together(ctx, tasks...)
	close(found)
	for ports := range found {
		o.Neighbours = append(o.Neighbours, Filter(ports, func(p Port) bool { return !p.Ours })...)
	}
	slices.SortFunc(o.Neighbours, func(a, b Port) int { return a.compareAge(b.Meta) })
	o.Neighbours = slices.CompactFunc(o.Neighbours, func(a, b Port) bool { return a.ID == b.ID })
	return err
}
