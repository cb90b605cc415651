package cloud

import (
	"context"
	"fmt"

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

// Survey reads the project for an adoption.
func (c *Client) Survey(ctx context.Context) (*Survey, error) {
	s := &Survey{Project: c.project}
	err := together(ctx,
		func(ctx context.Context) (err error) { s.Servers, err = c.listServers(ctx, c.cluster+"-"); return err },
		listProject(c, &s.Networks, c.neutron, "networks"), listProject(c, &s.Subnets, c.neutron, "subnets"),
		listProject(c, &s.Routers, c.neutron, "routers"), listProject(c, &s.SecurityGroups, c.neutron, "security-groups"),
		listProject(c, &s.FloatingIPs, c.neutron, "floatingips"), listProject(c, &s.LoadBalancers, c.octavia, "loadbalancers"))
	var own []Port
	if err == nil {
		own, err = c.portsWith(ctx, "device_id", slice.Map(s.Servers, func(s Server) string { return s.ID }), func(p Port) string { return p.DeviceID })
	}
	if err == nil {
		s.Ports, err = c.portsWith(ctx, "network_id", slice.Map(own, func(p Port) string { return p.NetworkID }), func(p Port) string { return p.NetworkID })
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

func listProject[T any, P resource[T]](c *Client, into *[]T, s *service, collection string) func(context.Context) error {
	return func(ctx context.Context) error {
		if s == nil {
			return nil
		}
		items, err := listMarked[T, P](ctx, s.at(collection).where("project_id", c.project))
		*into = slice.Filter(items, func(item T) bool { return P(&item).meta().Project == c.project && !P(&item).meta().Leaving() })
		if unavailable(err) {
			return nil
		}
		return err
	}
}

// Claim marks a network, subnet, router, security_group, port or loadbalancer as the cluster's.
func (c *Client) Claim(ctx context.Context, kind string, m Meta) error {
	marker := fields{"description": c.marker()}
	if kind == "loadbalancer" {
		return c.update(ctx, m.ID, kind, m.ID, marker)
	}
	return c.neutron.at(collectionOf(kind), m.ID).put(ctx, fields{kind: marker})
}
