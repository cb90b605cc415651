package simcloud

import "maps"

var detached = Object{"port_id": nil, "fixed_ip_address": nil, "router_id": nil}

func (c *Cloud) floatingIPKind() neutronKind {
	return neutronKind{
		name: "floatingip", title: "FloatingIP", table: &c.floatingIPs,
		settable: Object{
			"floating_network_id": nil, "floating_ip_address": nil, "subnet_id": nil, "port_id": nil, "fixed_ip_address": nil,
			"dns_name": "", "dns_domain": "",
		},
		readOnly:  []string{"floating_network_id", "floating_ip_address", "subnet_id"},
		adminOnly: []string{"floating_ip_address"},
		derived:   []string{"status", "router_id"},
		create: func(r *request, o Object) {
			network := c.networkKind().find(r, o.Str("floating_network_id"))
			if !network.Bool("router:external") {
				panic(badRequest("floatingip", "Network %s is not a valid external network", network.ID()))
			}
			maps.Copy(o, c.association(r, o, o))
			port := c.addExternalPort(network, o.Str("floating_ip_address"), Object{"device_owner": "network:floatingip", "device_id": o.ID()})
			o["floating_ip_address"], o["status"], o["revision_number"] = port.Objs("fixed_ips")[0]["ip_address"], "DOWN", 0
			delete(o, "subnet_id")
		},
		update: func(r *request, o, changes Object) {
			// Neutron reads an update that names nothing as "detach".
			if !changes.has("port_id") && len(changes) > 0 {
				return
			}
			if o["router_id"] != nil && o["port_id"] == nil {
				panic(refuse(409, "Floating IP %s in use by Port Forwarding resources.", o.ID()).as("FipInUseByPortForwarding"))
			}
			maps.Copy(changes, c.association(r, o, changes))
		},
		remove: func(_ *request, o Object) {
			c.removePortsOf(o.ID())
			c.floatingIPs.remove(o.ID())
		},
	}
}

// association returns the attributes that attach ip to the wanted port. Only
// that port is checked: an address is taken from its present one in silence.
func (c *Cloud) association(r *request, ip, wanted Object) Object {
	if wanted["port_id"] == nil {
		return detached
	}
	port := c.portKind().find(r, wanted.Str("port_id"))
	if !r.owns(port) {
		panic(badRequest("floatingip", "Port %s is associated with a different tenant than Floating IP %s and therefore cannot be bound", port.ID(), ip.ID()))
	}
	candidates := filter(port.Objs("fixed_ips"), func(fixed Object) bool {
		return address(fixed.Str("ip_address")).Is4() && (wanted["fixed_ip_address"] == nil || wanted["fixed_ip_address"] == fixed["ip_address"])
	})
	if len(candidates) != 1 {
		panic(badRequest("floatingip", "Port %s has no or multiple fixed IPv4 addresses.  Must provide a specific IPv4 address when assigning a floating IP", port.ID()))
	}
	fixed, network := candidates[0], ip.Str("floating_network_id")
	router := c.routerBetween(fixed.Str("subnet_id"), network)
	if router == "" {
		panic(refuse(404, "External network %s is not reachable from subnet %s.  Therefore, cannot associate Port %s with a Floating IP.",
			network, fixed["subnet_id"], port.ID()).as("ExternalGatewayForFloatingIPNotFound"))
	}
	for _, other := range c.floatingIPs.where("port_id", port.ID()) {
		if other.ID() != ip.ID() && other["fixed_ip_address"] == fixed["ip_address"] && other.Str("floating_network_id") == network {
			panic(refuse(409, "Cannot associate floating IP %s (%s) with port %s using fixed IP %s, as that fixed IP already has a floating IP on external network %s.",
				ip.Str("floating_ip_address"), ip.ID(), port.ID(), fixed["ip_address"], network).as("FloatingIPPortAlreadyAssociated"))
		}
	}
	return Object{"port_id": port.ID(), "fixed_ip_address": fixed["ip_address"], "router_id": router}
}

// routerBetween returns the ID of the router that joins a subnet to an external network, or "".
func (c *Cloud) routerBetween(subnet, external string) string {
	for _, port := range c.ports.where("device_owner", routerInterface) {
		router := c.routers.byID[port.Str("device_id")]
		if addressOn(port, subnet) != "" && router.Obj("external_gateway_info").Str("network_id") == external {
			return router.ID()
		}
	}
	return ""
}
