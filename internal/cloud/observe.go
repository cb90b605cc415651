package cloud

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"berth/internal/slice"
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
	if err == nil && o.NoLoadBalancers != nil && slices.ContainsFunc(o.Servers, func(s Server) bool { return s.Record().VIP != "" }) {
		// Going on would leak it, or drop it from the inventory.
		err = fmt.Errorf("the cluster has a load balancer, but %w", o.NoLoadBalancers)
	}
	if err == nil {
		err = together(ctx, o.neighbours, o.routerSubnets, o.keypairs, o.serverOffers, o.loadBalancerOffers)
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
	if used = slice.Set(used...); err != nil || len(used) == 0 {
		return err
	}
	return together(ctx, func(ctx context.Context) error {
		subnets, err := listMarked[Subnet](ctx, neutron.at("subnets").where("network_id", used...))
		o.Subnets = slice.Filter(subnets, func(s Subnet) bool { return slices.Contains(used, s.NetworkID) })
		return err
	}, func(ctx context.Context) error {
		ports, err := listMarked[Port](ctx, neutron.at("ports").where("network_id", used...).where("device_owner", routerInterfaces...))
		o.RouterPorts = slice.Filter(ports, func(p Port) bool { return p.IsRouterInterface() && slices.Contains(used, p.NetworkID) })
		return err
	})
}

func (o observer) routers(ctx context.Context) error {
	routers, err := listMarked[Router](ctx, o.c.neutron.at("routers").where("project_id", o.Project))
	if unavailable(err) {
		return nil
	}
	o.HasRouters = true
	o.Routers = slice.Filter(routers, func(r Router) bool { return r.Project == o.Project })
	if named := o.want.Network.Router; err == nil && spec.IsUUID(named) && slice.Find(o.Routers, func(r Router) bool { return r.ID == named }) == nil {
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
	o.SecurityGroups = slice.Filter(groups, func(g SecurityGroup) bool { return !isLock(g) })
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
	holders := slice.Map(o.Ports, func(p Port) string { return p.DeviceID })
	for _, volume := range o.Volumes {
		holders = append(holders, volume.ServerIDs()...)
	}
	for _, serverID := range slice.Filter(slice.Set(holders...), func(serverID string) bool { return !listed[serverID] }) {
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
