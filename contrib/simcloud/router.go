package simcloud

import "slices"

func (c *Cloud) routerKind() neutronKind {
	return neutronKind{
		name: "router", title: "Router", table: &c.routers,
		settable: Object{"name": "", "admin_state_up": true, "external_gateway_info": nil, "routes": []Object{}, "availability_zone_hints": []string{}},
		derived:  []string{"status"},
		create: func(r *request, o Object) {
			wanted := o.Obj("external_gateway_info")
			o["status"], o["external_gateway_info"] = "ACTIVE", nil
			c.setGateway(r, o, wanted)
		},
		update: func(r *request, o, changes Object) {
			for _, route := range changes.Objs("routes") {
				if !slices.ContainsFunc(c.ports.where("device_id", o.ID()), func(port Object) bool { return c.reaches(port, route) }) {
					panic(refuse(400, "Invalid format for routes: %v, the nexthop is not connected with router", route).as("InvalidRoutes"))
				}
			}
			if changes.has("external_gateway_info") {
				c.setGateway(r, o, changes.Obj("external_gateway_info"))
				delete(changes, "external_gateway_info")
			}
		},
		remove: func(_ *request, o Object) {
			if ports := c.interfaces(o.ID()); len(ports) > 0 {
				panic(refuse(409, "Router %s has ports still attached: %s", o.ID(), ports[0].ID()).as("RouterInUse"))
			}
			c.removePortsOf(o.ID())
			c.routers.remove(o.ID())
		},
	}
}

func (c *Cloud) interfaces(router string) []Object {
	return filter(c.ports.where("device_id", router), func(port Object) bool { return port.Str("device_owner") == routerInterface })
}

// reaches reports whether a route's next hop is on one of the port's subnets.
func (c *Cloud) reaches(port, route Object) bool {
	return slices.ContainsFunc(port.Objs("fixed_ips"), func(ip Object) bool {
		return cidr(c.subnets.byID[ip.Str("subnet_id")]).Contains(address(route.Str("nexthop")))
	})
}

func badRequest(resource, format string, args ...any) refusal {
	return refuse(400, "Bad "+resource+" request: "+format+".", args...).as("BadRequest")
}

func (c *Cloud) setGateway(r *request, router, wanted Object) {
	if key := unknownKey(wanted, "network_id"); key != "" && !r.admin {
		panic(forbidden("create_router:external_gateway_info:" + key))
	}
	old, id := router.Obj("external_gateway_info"), wanted.Str("network_id")
	if old.Str("network_id") == id {
		return
	}
	if len(c.floatingIPs.where("router_id", router.ID())) > 0 {
		panic(refuse(409, "Gateway cannot be updated for router %s, since a gateway to external network %s is required by one or more floating IPs.",
			router.ID(), old["network_id"]).as("RouterExternalGatewayInUseByFloatingIp"))
	}
	var gateway any
	var port Object
	if id != "" {
		network := c.networkKind().find(r, id)
		if !network.Bool("router:external") {
			panic(badRequest("router", "Network %s is not an external network", id))
		}
		port = c.addExternalPort(network, "", Object{"device_owner": "network:router_gateway", "device_id": router.ID()})
		gateway = Object{"network_id": id, "enable_snat": true, "external_fixed_ips": port["fixed_ips"]}
	}
	if former := c.ports.byID[router.Str("_gateway")]; former != nil {
		c.removePort(former)
	}
	router["external_gateway_info"], router["_gateway"] = gateway, port.ID()
}

// addExternalPort takes an address of an external network, with a port that belongs to no project.
func (c *Cloud) addExternalPort(network Object, wanted string, port Object) Object {
	subnets := network.Strs("subnets")
	if len(subnets) == 0 {
		panic(badRequest("floatingip", "Network %s does not contain any IPv4 subnet", network.ID()))
	}
	port["project_id"] = ""
	return c.addServicePort(c.subnets.byID[subnets[0]], wanted, port)
}

func (c *Cloud) addInterface(r *request) (int, any) {
	router := c.routerKind().findToChange(r, "update")
	subnet := c.subnetKind().find(r, r.body.Str("subnet_id"))
	// Sharing a network with a project by name lets it add routers. Sharing it with everyone does not.
	invited := slices.Contains(c.networks.byID[subnet.Str("network_id")].Strs("_guests"), r.project.ID)
	if !r.owns(subnet) && !invited {
		panic(badRequest("router", "Cannot add interface to router because subnet %s is not owned by project making the request", subnet.ID()))
	}
	if subnet.Str("gateway_ip") == "" {
		panic(badRequest("router", "Subnet for router interface must have a gateway IP"))
	}
	for _, port := range c.interfaces(router.ID()) {
		other := c.subnets.byID[port.Objs("fixed_ips")[0].Str("subnet_id")]
		if other.ID() == subnet.ID() {
			panic(badRequest("router", "Router already has a port on subnet %s", subnet.ID()))
		}
		if cidr(other).Overlaps(cidr(subnet)) {
			panic(badRequest("router", "Cidr %s of subnet %s overlaps with cidr %s of subnet %s", cidr(subnet), subnet.ID(), cidr(other), other.ID()))
		}
	}
	port := c.addServicePort(subnet, subnet.Str("gateway_ip"), Object{
		"project_id": router["project_id"], "device_owner": routerInterface, "device_id": router.ID(),
	})
	c.touch(router)
	return 200, showInterface(router, subnet, port)
}

func (c *Cloud) removeInterface(r *request) (int, any) {
	router := c.routerKind().findToChange(r, "update")
	subnetID := r.body.Str("subnet_id")
	if r.body.has("port_id") {
		subnetID = c.portKind().find(r, r.body.Str("port_id")).Objs("fixed_ips")[0].Str("subnet_id")
	}
	subnet := c.subnetKind().find(r, subnetID)
	ports := filter(c.interfaces(router.ID()), func(port Object) bool { return addressOn(port, subnetID) != "" })
	if len(ports) == 0 {
		panic(refuse(404, "Router %s has no interface on subnet %s", router.ID(), subnetID).as("RouterInterfaceNotFoundForSubnet"))
	}
	const inUse = "Router interface for subnet %s on router %s cannot be deleted, as it is required by one or more %s."
	for _, ip := range c.floatingIPs.where("router_id", router.ID()) {
		if cidr(subnet).Contains(address(ip.Str("fixed_ip_address"))) {
			panic(refuse(409, inUse, subnetID, router.ID(), "floating IPs").as("RouterInterfaceInUseByFloatingIP"))
		}
	}
	if slices.ContainsFunc(router.Objs("routes"), func(route Object) bool { return c.reaches(ports[0], route) }) {
		panic(refuse(409, inUse, subnetID, router.ID(), "routes").as("RouterInterfaceInUseByRoute"))
	}
	c.removePort(ports[0])
	c.touch(router)
	return 200, showInterface(router, subnet, ports[0])
}

func showInterface(router, subnet, port Object) Object {
	return Object{
		"id": router.ID(), "tenant_id": router["tenant_id"], "port_id": port.ID(),
		"network_id": subnet["network_id"], "subnet_id": subnet.ID(), "subnet_ids": []string{subnet.ID()},
	}
}
