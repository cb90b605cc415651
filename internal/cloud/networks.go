package cloud

import (
	"context"
	"net/http"
	"slices"

	"berth/internal/spec"
)

// A Network is Neutron's.
type Network struct {
	Meta
	External     bool     `json:"router:external"`
	Shared       bool     `json:"shared"`
	Up           bool     `json:"admin_state_up"`
	MTU          int      `json:"mtu"`
	DNSDomain    string   `json:"dns_domain"`
	PortSecurity *bool    `json:"port_security_enabled"`
	SubnetIDs    []string `json:"subnets"`
}

// A Subnet is Neutron's.
type Subnet struct {
	Meta
	NetworkID   string                        `json:"network_id"`
	CIDR        string                        `json:"cidr"`
	Gateway     string                        `json:"gateway_ip"`
	Version     int                           `json:"ip_version"`
	DHCP        *bool                         `json:"enable_dhcp"`
	AddressMode string                        `json:"ipv6_address_mode"`
	Nameservers []string                      `json:"dns_nameservers"`
	Pools       []struct{ Start, End string } `json:"allocation_pools"`
}

// Automatic tells an IPv6 subnet on which every port of the network gets an address, asked for or not.
func (s Subnet) Automatic() bool {
	return s.AddressMode == "slaac" || s.AddressMode == "dhcpv6-stateless"
}

// A Router is Neutron's.
type Router struct {
	Meta
	Up      bool `json:"admin_state_up"`
	Gateway struct {
		NetworkID string    `json:"network_id"`
		Addresses []FixedIP `json:"external_fixed_ips"`
	} `json:"external_gateway_info"`
	Routes []struct{ Destination, Nexthop string } `json:"routes"`
}

func networkFields(want spec.Network) fields {
	return fields{}.with("mtu", want.MTU).with("dns_domain", want.DNSDomain).with("port_security_enabled", want.PortSecurity)
}

// CreateNetwork makes the cluster's network.
func (c *Client) CreateNetwork(ctx context.Context, want spec.Network) (Network, error) {
	return createNamed[Network](ctx, c.neutron.at("networks"), want.Name, networkFields(want))
}

// UpdateNetwork sets what want specifies.
func (c *Client) UpdateNetwork(ctx context.Context, network Network, want spec.Network) error {
	return c.updateOurs(ctx, "network", network.Meta, networkFields(want).with("name", want.Name).with("admin_state_up", !network.Up))
}

// DeleteNetwork also deletes the network's subnets.
func (c *Client) DeleteNetwork(ctx context.Context, network Network) error {
	return deleteOurs(ctx, c.neutron.at("networks", network.ID), network.Meta)
}

// CreateSubnet makes the cluster's subnet.
func (c *Client) CreateSubnet(ctx context.Context, name, networkID, cidr string, nameservers []string) (Subnet, error) {
	body := fields{"network_id": id(networkID), "cidr": cidr, "ip_version": 4}
	if len(nameservers) > 0 {
		body["dns_nameservers"] = nameservers
	}
	return createNamed[Subnet](ctx, c.neutron.at("subnets"), name, body)
}

// SetNameservers replaces the subnet's DNS servers.
func (c *Client) SetNameservers(ctx context.Context, subnet Subnet, nameservers []string) error {
	return c.updateOurs(ctx, "subnet", subnet.Meta, fields{"dns_nameservers": nameservers})
}

func gateway(networkID string) fields {
	return fields{"external_gateway_info": fields{"network_id": id(networkID)}}
}

// CreateRouter makes a router with its gateway.
func (c *Client) CreateRouter(ctx context.Context, name, externalID string) (Router, error) {
	return createNamed[Router](ctx, c.neutron.at("routers"), name, gateway(externalID))
}

// RestoreRouter gives the router a gateway and enables it, and returns it as it then is.
func (c *Client) RestoreRouter(ctx context.Context, router Router, externalID string) (Router, error) {
	body := fields{}
	if router.Gateway.NetworkID == "" {
		body = gateway(externalID)
	}
	if err := c.updateOurs(ctx, "router", router.Meta, body.with("admin_state_up", !router.Up)); err != nil {
		return router, err
	}
	return get[Router](ctx, c.neutron.at("routers", router.ID), "router")
}

// ClearRoutes empties the routes of a router that is about to be deleted; they would hold its interface.
func (c *Client) ClearRoutes(ctx context.Context, router Router) error {
	return c.updateOurs(ctx, "router", router.Meta, fields{"routes": []any{}})
}

// DeleteRouter needs the router's interfaces gone.
func (c *Client) DeleteRouter(ctx context.Context, router Router) error {
	return deleteOurs(ctx, c.neutron.at("routers", router.ID), router.Meta)
}

// JoinSubnet gives the router an interface on the subnet.
func (c *Client) JoinSubnet(ctx context.Context, routerID, subnetID string) error {
	err := c.neutron.at("routers", routerID, "add_router_interface").put(ctx, fields{"subnet_id": id(subnetID)})
	if status(err) == http.StatusBadRequest || status(err) == http.StatusConflict { // also the answer to a repeat of our own request
		ports, _ := listMarked[Port](ctx, c.neutron.at("ports").where("device_id", routerID))
		if slices.ContainsFunc(ports, func(p Port) bool { return p.DeviceID == routerID && p.On(subnetID) }) {
			return nil
		}
	}
	return err
}

// LeaveSubnet removes the router's interface on a subnet of ours.
func (c *Client) LeaveSubnet(ctx context.Context, routerID string, subnet Subnet) error {
	if err := mustOwn(subnet.Meta); err != nil {
		return err
	}
	return c.neutron.at("routers", routerID, "remove_router_interface").remove(ctx, http.MethodPut, fields{"subnet_id": id(subnet.ID)})
}

func (c *Client) updateOurs(ctx context.Context, kind string, m Meta, changes fields) error {
	if err := mustOwn(m); err != nil {
		return err
	}
	return c.neutron.at(collectionOf(kind), m.ID).put(ctx, fields{kind: changes})
}

func deleteOurs(ctx context.Context, e endpoint, m Meta) error {
	if err := mustOwn(m); err != nil {
		return err
	}
	return e.delete(ctx)
}

func collectionOf(kind string) string {
	if kind == "security_group" {
		return "security-groups"
	}
	return kind + "s"
}
