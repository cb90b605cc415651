package harness

import (
	"net/http"
)

// This file makes the existing networks that differ from one of Berth's own.

// AddNetworkWithoutDHCP is AddNetwork for a subnet that gives its servers no address.
func (c *Client) AddNetworkWithoutDHCP(name, cidr string) (subnet Object) {
	c.t.Helper()
	return c.Update(Subnets, c.AddNetwork(name, cidr).ID(), Object{"enable_dhcp": false})
}

// AddSLAACSubnet gives a subnet's network an IPv6 /64, from which every port gets an address.
func (c *Client) AddSLAACSubnet(beside Object, cidr string) (subnet Object) {
	c.t.Helper()
	return c.Create(Subnets, Object{
		"name": beside.Str("name") + "-v6", "network_id": beside["network_id"], "cidr": cidr, "ip_version": 6,
		"ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac",
	})
}

// AddSharedNetwork makes a network, a subnet and a router to the external network, all of this name, and returns
// the subnet. They belong to the admin's project, which shares the network with the test's project alone.
func (e *Env) AddSharedNetwork(name, cidr string) (subnet Object) {
	e.t.Helper()
	subnet = e.Admin.AddNetwork(name, cidr)
	router := e.Admin.AddRouter(name, subnet)
	if OnLab() {
		e.t.Cleanup(func() { e.removeSharedNetwork(subnet, router) })
	}
	e.Admin.Must(http.MethodPost, "/network/v2.0/rbac-policies", Object{"rbac_policy": Object{
		"object_type": "network", "object_id": subnet["network_id"], "action": "access_as_shared", "target_tenant": e.ProjectID,
	}})
	return subnet
}

func (e *Env) removeSharedNetwork(subnet, router Object) {
	e.Kill()
	e.purge()
	network := subnet.Str("network_id")
	for _, port := range e.Admin.List(Ports, "network_id", network) {
		if port["device_id"] != router.ID() {
			e.Admin.Delete(Ports, port.ID())
		}
	}
	e.Admin.Must(http.MethodPut, Routers.Path+"/"+router.ID()+"/remove_router_interface", Object{"subnet_id": subnet.ID()})
	e.Admin.Delete(Routers, router.ID())
	e.Admin.Delete(Networks, network)
}
