package cloud

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"berth/internal/slice"
)

// A Survey is what might belong to a cluster that kubespray's Terraform built. Nothing in it need be marked.
type Survey struct {
	Project        string
	Servers        []Server // named like the cluster's
	Ports          []Port   // on those servers' networks
	Networks       []Network
	Subnets        []Subnet
	Routers        []Router
	RouterPorts    []Port // of the routers on those networks
	SecurityGroups []SecurityGroup
	FloatingIPs    []FloatingIP
	LoadBalancers  []LoadBalancer
}

// Survey reads the project for an adoption. The snapshot says which services the cloud has.
func (c *Client) Survey(ctx context.Context, now *Snapshot) (*Survey, error) {
	s := &Survey{
		Project: c.project, Networks: now.Networks, Routers: now.Routers, FloatingIPs: now.FloatingIPs,
		SecurityGroups: slices.Concat(now.SecurityGroups, now.OtherGroups),
		LoadBalancers:  slice.Filter(now.LoadBalancers, func(lb LoadBalancer) bool { return !lb.Leaving() }),
	}
	s.Networks = slice.Filter(s.Networks, func(n Network) bool { return n.Project == c.project })
	s.Routers = slice.Filter(s.Routers, func(r Router) bool { return r.Project == c.project })
	if err := now.NoLoadBalancers; err != nil && !errors.Is(err, errNoOctavia) && !forbidden(err) {
		return nil, fmt.Errorf("reading the cloud: the cluster may have a load balancer, but %w", err)
	}
	err := together(ctx,
		func(ctx context.Context) (err error) { s.Servers, err = c.listServers(ctx, c.cluster+"-"); return err },
		func(ctx context.Context) (err error) {
			s.Subnets, err = listMarked[Subnet](ctx, c.neutron.at("subnets").where("project_id", c.project))
			return err
		})
	var own []Port
	if err == nil {
		own, err = c.portsWith(ctx, "device_id", slice.Map(s.Servers, func(s Server) string { return s.ID }), func(p Port) string { return p.DeviceID })
	}
	if err == nil {
		s.Ports, err = c.portsWith(ctx, "network_id", slice.Map(own, func(p Port) string { return p.NetworkID }), func(p Port) string { return p.NetworkID })
		s.Ports = slices.DeleteFunc(s.Ports, c.isNote)
	}
	if err == nil {
		routers := slice.Map(slice.Filter(s.Ports, Port.IsRouterInterface), func(p Port) string { return p.DeviceID })
		s.RouterPorts, err = c.portsWith(ctx, "device_id", routers, func(p Port) string { return p.DeviceID })
	}
	if err != nil {
		return nil, fmt.Errorf("reading the cloud: %w", err)
	}
	return s, nil
}

// Claim marks a network, subnet, router, security_group, port or loadbalancer as the cluster's.
func (c *Client) Claim(ctx context.Context, kind string, m Meta) error {
	marker := fields{"description": c.marker()}
	if kind == "loadbalancer" {
		return c.update(ctx, m.ID, kind, m.ID, marker)
	}
	return c.neutron.at(collectionOf(kind), m.ID).put(ctx, fields{kind: marker})
}
