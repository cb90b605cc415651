package cloud

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"berth/internal/slice"
)

// A Port is Neutron's.
type Port struct {
	Meta
	NetworkID      string        `json:"network_id"`
	DeviceID       string        `json:"device_id"`
	DeviceOwner    string        `json:"device_owner"`
	Up             bool          `json:"admin_state_up"`
	MAC            string        `json:"mac_address"`
	FixedIPs       []FixedIP     `json:"fixed_ips"`
	SecurityGroups []string      `json:"security_groups"`
	AddressPairs   []AddressPair `json:"allowed_address_pairs"`
	PortSecurity   *bool         `json:"port_security_enabled"`
	Revision       *int          `json:"revision_number"`
}

// A FixedIP is an address on a subnet.
type FixedIP struct {
	SubnetID string `json:"subnet_id"`
	Address  string `json:"ip_address"`
}

// An AddressPair lets a port send from more addresses.
type AddressPair struct {
	Address string `json:"ip_address"`
	MAC     string `json:"mac_address,omitempty"`
}

// IPv4 returns the first IPv4 address, if there is one.
func IPv4(addresses []FixedIP) FixedIP {
	if found := slice.Find(addresses, func(ip FixedIP) bool { return !strings.Contains(ip.Address, ":") }); found != nil {
		return *found
	}
	return FixedIP{}
}

// IP is the port's IPv4 address.
func (p Port) IP() string { return IPv4(p.FixedIPs).Address }

// On tells whether the port has an address on the subnet.
func (p Port) On(subnetID string) bool {
	return slices.ContainsFunc(p.FixedIPs, func(ip FixedIP) bool { return ip.SubnetID == subnetID })
}

// Has tells whether the port has the fixed address.
func (p Port) Has(ip string) bool {
	return slices.ContainsFunc(p.FixedIPs, func(fixed FixedIP) bool { return fixed.Address == ip })
}

var routerInterfaces = []string{"network:router_interface", "network:router_interface_distributed", "network:ha_router_replicated_interface"}

// IsRouterInterface tells whether the port joins a router to its subnet.
func (p Port) IsRouterInterface() bool { return slices.Contains(routerInterfaces, p.DeviceOwner) }

// portsWith lists the ports whose field has any of the values, a few at a time, as URLs are limited.
func (c *Client) portsWith(ctx context.Context, key string, values []string, field func(Port) string) (all []Port, err error) {
	for some := range slices.Chunk(slice.Set(values...), 50) {
		ports, err := listMarked[Port](ctx, c.neutron.at("ports").where(key, some...))
		if err != nil {
			return nil, err
		}
		all = append(all, slice.Filter(ports, func(p Port) bool { return slices.Contains(some, field(p)) })...)
	}
	return all, nil
}

// A PortRequest describes a port. The same request creates one or brings one into line.
type PortRequest struct {
	Name, NetworkID, SubnetID string
	IP                        string // empty for any
	PortSecurity              *bool  // nil follows the network
	Unfiltered                bool   // port security is off, so Neutron refuses groups and pairs
	LeaveSecurity             bool   // an update touches neither port security nor groups and pairs
	Groups, Pairs             []string
	StaleGroups, StalePairs   []string // ours, and no longer wanted; other people's stay
}

// Changes returns what an update must send to make the port match, or nothing.
func (r PortRequest) Changes(p Port) map[string]any {
	changes := fields{}.with("admin_state_up", !p.Up)
	if p.Name != r.Name {
		changes["name"] = r.Name
	}
	if r.LeaveSecurity {
		return changes
	}
	groups := slices.DeleteFunc(slices.Clone(p.SecurityGroups), func(g string) bool {
		return r.Unfiltered || slices.Contains(r.StaleGroups, g) && !slices.Contains(r.Groups, g)
	})
	pairs := slices.DeleteFunc(slices.Clone(p.AddressPairs), func(pair AddressPair) bool {
		return r.Unfiltered || slices.Contains(r.StalePairs, pair.Address) && !slices.Contains(r.Pairs, pair.Address)
	})
	if !r.Unfiltered {
		groups = slice.Set(append(groups, r.Groups...)...)
		for _, address := range r.Pairs {
			if !slices.ContainsFunc(pairs, func(pair AddressPair) bool { return pair.Address == address }) {
				pairs = append(pairs, AddressPair{Address: address})
			}
		}
	}
	if !slices.Equal(groups, slice.Set(p.SecurityGroups...)) {
		changes["security_groups"] = append([]string{}, groups...)
	}
	if !slices.Equal(pairs, p.AddressPairs) {
		changes["allowed_address_pairs"] = append([]AddressPair{}, pairs...)
	}
	if p.PortSecurity != nil && *p.PortSecurity == r.Unfiltered {
		changes["port_security_enabled"] = !r.Unfiltered
	}
	return changes
}

// markedPorts lists the cluster's ports and notes, as far as their descriptions are as Berth wrote them.
func (c *Client) markedPorts(s *service) endpoint {
	return s.at("ports").where("project_id", c.project).where("description", c.marker(), c.markerV2())
}

// CreatePorts makes all of the ports or none, and returns them in the order asked for.
func (c *Client) CreatePorts(ctx context.Context, requests []PortRequest) ([]Port, error) {
	made, err := c.createPorts(ctx, slice.Map(requests, c.portFields))
	for i := 0; err == nil && i < len(made); i++ {
		if len(requests[i].Changes(made[i])) > 0 { // a bulk create silently drops address pairs
			err = c.UpdatePort(ctx, made[i], requests[i])
		}
	}
	return made, err
}

// createPorts sends a lone port in the plain form, which works on networks where the bulk form fails.
func (c *Client) createPorts(ctx context.Context, bodies []fields) (made []Port, err error) {
	e := c.ports.at("ports")
	find := func(ctx context.Context) (*[]Port, error) {
		ports, err := listMarked[Port](ctx, c.markedPorts(c.ports))
		return c.matchPorts(bodies, ports), err
	}
	if len(bodies) > 1 {
		made, err = create(ctx, e, "ports", fields{"ports": bodies}, find)
	} else {
		made = make([]Port, 1)
		made[0], err = create(ctx, e, "port", fields{"port": bodies[0]}, func(ctx context.Context) (*Port, error) {
			found, err := find(ctx)
			if found == nil {
				return nil, err
			}
			return &(*found)[0], err
		})
	}
	if err != nil {
		return nil, err
	}
	ordered := c.matchPorts(bodies, recognised(c, made))
	if ordered == nil {
		return nil, fmt.Errorf("the cloud made %d ports, which are not the %d that were asked for", len(made), len(bodies))
	}
	for _, port := range *ordered {
		c.memory.remember("ports", port.ID)
	}
	return *ordered, nil
}

// matchPorts returns the port of ours for each body, or nil if one is missing.
func (c *Client) matchPorts(bodies []fields, ports []Port) *[]Port {
	var ordered []Port
	for _, body := range bodies {
		port := slice.Find(ports, func(p Port) bool { return p.Name == body["name"] && (p.Ours || c.isNote(p)) })
		if port == nil {
			return nil
		}
		ordered = append(ordered, *port)
	}
	return &ordered
}

func (c *Client) portFields(r PortRequest) fields {
	f := fields{"name": r.Name, "description": c.marker(), "network_id": id(r.NetworkID)}.with("port_security_enabled", r.PortSecurity)
	f["fixed_ips"] = []fields{fields{"subnet_id": id(r.SubnetID)}.with("ip_address", r.IP)}
	if !r.Unfiltered {
		f["security_groups"] = slice.Map(r.Groups, func(group string) id { return id(group) })
		if len(r.Pairs) > 0 {
			f["allowed_address_pairs"] = slice.Map(r.Pairs, func(address string) AddressPair { return AddressPair{Address: address} })
		}
	}
	return f
}

// UpdatePort makes the port match the request, keeping what others have added to it.
func (c *Client) UpdatePort(ctx context.Context, port Port, r PortRequest) error {
	if err := mustOwn(port.Meta); err != nil {
		return err
	}
	return amend(ctx, c.ports.at("ports", port.ID), "port", func(now Port) (fields, *int, error) { return r.Changes(now), now.Revision, nil })
}

// DeletePort also detaches the port's floating IP.
func (c *Client) DeletePort(ctx context.Context, port Port) error {
	return deleteOurs(ctx, c.ports.at("ports", port.ID), port.Meta)
}

// amend changes something that other people change too. It reads, decides, writes only if nobody has written since,
// and reads back, because Neutron's If-Match can let two writers through.
func amend[T any](ctx context.Context, e endpoint, key string, decide func(T) (changes fields, revision *int, err error)) error {
	return retry(ctx, func() error {
		for range 5 {
			now, err := get[T](ctx, e, key)
			if err != nil {
				return err
			}
			changes, revision, err := decide(now)
			if err != nil || len(changes) == 0 {
				return err
			}
			conditional := e
			if revision != nil {
				conditional.ifMatch = fmt.Sprintf("revision_number=%d", *revision)
			}
			if _, err := conditional.once(ctx, http.MethodPut, fields{key: changes}); err != nil && status(err) != http.StatusPreconditionFailed {
				return err
			}
		}
		return fmt.Errorf("the %s keeps changing back; something else is managing it", key)
	})
}
