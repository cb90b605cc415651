package harness

import (
	"maps"
	"net/http"
	"strings"
)

// This file makes what a user, a neighbour or Kubernetes would have in the project.

// PublicNetwork returns the ID of the external network.
func (c *Client) PublicNetwork() string {
	c.t.Helper()
	return c.Must(http.MethodGet, Networks.Path+"?name=public&router:external=true", nil).Objs("networks")[0].ID()
}

// AllocateIPs gives the project n free floating IPs and returns their addresses.
func (c *Client) AllocateIPs(n int) []string {
	c.t.Helper()
	public, addresses := c.PublicNetwork(), make([]string, n)
	for i := range addresses {
		addresses[i] = c.Create(FloatingIPs, Object{"floating_network_id": public}).Str("floating_ip_address")
	}
	return addresses
}

// FloatingIP returns the project's floating IP with this address.
func (c *Client) FloatingIP(address string) Object {
	c.t.Helper()
	return c.One(FloatingIPs, "floating_ip_address", address)
}

// Holder returns the name of the port that has the floating IP, or "" if it is free.
func (c *Client) Holder(address string) string {
	c.t.Helper()
	if port := c.FloatingIP(address).Str("port_id"); port != "" {
		return c.Get(Ports, port).Str("name")
	}
	return ""
}

// AddNetwork makes a network and a subnet, both of this name, and returns the subnet.
func (c *Client) AddNetwork(name, cidr string) (subnet Object) {
	c.t.Helper()
	network := c.Create(Networks, Object{"name": name})
	return c.Create(Subnets, Object{"name": name, "network_id": network.ID(), "cidr": cidr, "ip_version": 4})
}

// AddRouter makes a router to the external network, with an interface on each subnet.
func (c *Client) AddRouter(name string, subnets ...Object) Object {
	c.t.Helper()
	router := c.Create(Routers, Object{"name": name, "external_gateway_info": Object{"network_id": c.PublicNetwork()}})
	for _, subnet := range subnets {
		c.Must(http.MethodPut, Routers.Path+"/"+router.ID()+"/add_router_interface", Object{"subnet_id": subnet.ID()})
	}
	return router
}

// AddPort makes a port on the subnet.
func (c *Client) AddPort(name string, subnet Object) Object {
	c.t.Helper()
	return c.Create(Ports, Object{"name": name, "network_id": subnet["network_id"], "fixed_ips": []Object{{"subnet_id": subnet.ID()}}})
}

// AddServer boots a tiny server on the port.
func (c *Client) AddServer(name string, port Object) Object {
	c.t.Helper()
	return c.Create(Servers, Object{
		"name": name, "flavorRef": "1", "imageRef": c.Named(Images, "debian-12").ID(), "networks": []Object{{"port": port.ID()}},
	})
}

// AddImage uploads an image that only the project sees, with further attributes such as min_disk.
func (c *Client) AddImage(name string, attributes Object) Object {
	c.t.Helper()
	image := Object{"name": name, "disk_format": "raw", "container_format": "bare"}
	maps.Copy(image, attributes)
	id := c.Create(Images, image).ID()
	c.Must(http.MethodPut, Images.Path+"/"+id+"/file", Object{}, "Content-Type", "application/octet-stream")
	c.t.Cleanup(func() { c.Do(http.MethodDelete, Images.deletion(id), nil) })
	return c.Get(Images, id)
}

// AddLoadBalancerFlavor makes an Octavia flavor. All projects see it, so its name ends in this one's ID.
func (e *Env) AddLoadBalancerFlavor(name string) Object {
	e.t.Helper()
	name += "-" + e.ProjectID
	profile := e.define("flavorprofile", Object{"name": name, "provider_name": "amphora", "flavor_data": `{"loadbalancer_topology": "SINGLE"}`})
	return e.define("flavor", Object{"name": name, "flavor_profile_id": profile.ID()})
}

// AddLoadBalancerZone makes an Octavia zone for one of Nova's, and returns its name.
func (e *Env) AddLoadBalancerZone(computeZone string) string {
	e.t.Helper()
	name := computeZone + "-" + e.ProjectID
	profile := e.define("availability_zone_profile", Object{"name": name, "provider_name": "amphora", "availability_zone_data": `{"compute_zone": "` + computeZone + `"}`})
	return e.define("availability_zone", Object{"name": name, "availability_zone_profile_id": profile.ID()}).Str("name")
}

func (e *Env) define(kind string, attributes Object) Object {
	e.t.Helper()
	return e.Admin.Must(http.MethodPost, "/load-balancer/v2.0/lbaas/"+strings.ReplaceAll(kind, "_", "")+"s", Object{kind: attributes}).Obj(kind)
}
