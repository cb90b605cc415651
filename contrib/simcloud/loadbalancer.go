package simcloud

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

func (c *Cloud) loadBalancerKind() octaviaKind {
	return octaviaKind{
		name: "loadbalancer", quota: "load_balancer", title: "Load Balancer", table: &c.loadBalancers,
		settable: Object{
			"description": "", "provider": nil, "flavor_id": nil, "availability_zone": nil,
			"vip_subnet_id": nil, "vip_network_id": nil, "vip_address": nil,
		},
		readOnly: []string{"provider", "flavor_id", "availability_zone", "vip_subnet_id", "vip_network_id", "vip_address"},
		check:    func(*request, Object, Object) {},
	}
}

func (c *Cloud) createLoadBalancer(r *request) (int, any) {
	k := c.loadBalancerKind()
	lb := c.newPart(r, k, r.wrapped(k.name))
	lb["provider"] = cmp.Or(lb.Str("provider"), c.providers()[0])
	subnet := c.subnets.byID[lb.Str("vip_subnet_id")]
	if subnets := c.networks.byID[lb.Str("vip_network_id")].Strs("subnets"); lb["vip_subnet_id"] == nil && len(subnets) > 0 {
		subnet = c.subnets.byID[subnets[0]]
	}
	switch {
	case !r.owns(lb):
		panic(octaviaForbidden)
	case subnet == nil || !c.subnetKind().visible(r, subnet):
		panic(refuse(400, "Subnet %s not found.", lb.Str("vip_subnet_id")))
	case !slices.Contains(c.providers(), lb.Str("provider")):
		panic(refuse(400, "Provider '%s' is not enabled.", lb["provider"]))
	case lb["flavor_id"] != nil && c.loadBalancerFlavors.byID[lb.Str("flavor_id")] == nil:
		panic(refuse(400, "Validation failure: Invalid flavor_id."))
	case lb["availability_zone"] != nil && !slices.ContainsFunc(c.loadBalancerZones.rows, func(zone Object) bool { return zone["name"] == lb["availability_zone"] }):
		panic(refuse(400, "Validation failure: Invalid availability zone."))
	}
	c.checkOctaviaQuota(k, lb.Str("project_id"), 1)
	port := c.addVIP(lb, subnet)
	maps.Copy(lb, Object{
		"vip_subnet_id": subnet.ID(), "vip_network_id": subnet["network_id"], "vip_port_id": port.ID(), "vip_address": addressOn(port, subnet.ID()),
		"listeners": []Object{}, "pools": []Object{}, "_lb": lb.ID(),
	})
	c.loadBalancers.add(lb)
	fails := c.failLoadBalancers
	c.after(3, func() {
		lb["provisioning_status"], lb["updated_at"] = "ACTIVE", c.now().Format(bareTime)
		if fails || try(func() { c.plugAmphora(lb, subnet) }) != nil {
			lb["provisioning_status"] = "ERROR"
		}
	})
	return 201, Object{k.name: lb.public()}
}

func isOVN(lb Object) bool { return lb["provider"] == "ovn" }

func (c *Cloud) addVIP(lb, subnet Object) Object {
	port := Object{"name": "octavia-lb-" + lb.ID(), "device_owner": "Octavia", "device_id": "lb-" + lb.ID(), "admin_state_up": false}
	if isOVN(lb) {
		port = Object{"name": "ovn-lb-vip-" + lb.ID()}
		if c.profile.OVNMarksVIPs {
			port["device_owner"] = "ovn-lb:vip"
			port["device_id"] = "lb-" + lb.ID()
		}
	}
	port["project_id"] = lb["project_id"]
	if refused := try(func() {
		c.checkNeutronQuota(lb.Str("project_id"), c.portKind(), 1)
		port = c.addServicePort(subnet, lb.Str("vip_address"), port)
	}); refused != nil {
		panic(refuse(500, "Provider '%s' reports error: %s", lb["provider"], refused.message))
	}
	return port
}

func (c *Cloud) plugAmphora(lb, subnet Object) {
	if amphora := newID(); !isOVN(lb) {
		lb["_amphora"] = amphora
		c.addServicePort(subnet, "", Object{"name": "octavia-lb-vrrp-" + amphora, "device_owner": "compute:nova", "device_id": amphora})
	}
}

func (c *Cloud) deleteLoadBalancer(r *request) (int, any) {
	lb := c.loadBalancerKind().find(r, r.PathValue("id"))
	if len(lb.Objs("listeners"))+len(lb.Objs("pools")) > 0 && !strings.EqualFold(r.query.Get("cascade"), "true") {
		panic(refuse(400, "Validation failure: Cannot delete Load Balancer %s - it has children", lb.ID()))
	}
	if status := lb.Str("provisioning_status"); status != "ACTIVE" && status != "ERROR" {
		panic(refuse(409, "Invalid state %s of loadbalancer resource %s", status, lb.ID()))
	}
	lb["provisioning_status"] = "PENDING_DELETE"
	c.after(1, func() {
		for _, k := range c.partKinds() {
			for _, part := range k.table.where("_lb", lb.ID()) {
				c.removePart(k, part)
			}
		}
		if vip := c.ports.byID[lb.Str("vip_port_id")]; vip != nil {
			c.removePort(vip)
		}
		if amphora := lb.Str("_amphora"); amphora != "" {
			c.removePortsOf(amphora)
		}
		c.loadBalancers.remove(lb.ID())
	})
	return 204, nil
}

func (c *Cloud) showStatusTree(r *request) (int, any) {
	brief := func(o Object) Object {
		return o.public("id", "name", "provisioning_status", "operating_status", "type", "address", "protocol_port")
	}
	lb := c.loadBalancerKind().find(r, r.PathValue("id"))
	listeners := []Object{}
	for _, listener := range c.listeners.where("_lb", lb.ID()) {
		pools := []Object{}
		if pool := c.pools.byID[listener.Str("default_pool_id")]; pool != nil {
			members := c.members.where("_pool", pool.ID())
			for i, member := range members {
				members[i] = brief(member)
			}
			pools = append(pools, brief(pool))
			pools[0]["members"] = members
			if monitor := c.monitors.byID[pool.Str("healthmonitor_id")]; monitor != nil {
				pools[0]["health_monitor"] = brief(monitor)
			}
		}
		shown := brief(listener)
		shown["pools"] = pools
		listeners = append(listeners, shown)
	}
	tree := brief(lb)
	tree["listeners"] = listeners
	return 200, Object{"statuses": Object{"loadbalancer": tree}}
}

func (c *Cloud) listenerKind() octaviaKind {
	return octaviaKind{
		name: "listener", quota: "listener", title: "Listener", table: &c.listeners,
		settable: Object{
			"description": "", "loadbalancer_id": nil, "protocol": nil, "protocol_port": nil, "default_pool_id": nil, "connection_limit": -1,
			"timeout_client_data": 50000, "timeout_member_connect": 5000, "timeout_member_data": 50000, "timeout_tcp_inspect": 0,
			"allowed_cidrs": nil,
		},
		readOnly: []string{"loadbalancer_id", "protocol", "protocol_port"},
		parent:   func(r *request, o Object) Object { return c.loadBalancerKind().find(r, o.Str("loadbalancer_id")) },
		check:    c.checkListener,
		link: func(lb, o Object) {
			delete(o, "loadbalancer_id")
			refer(o, "loadbalancers", lb)
			refer(lb, "listeners", o)
			if pool := c.pools.byID[o.Str("default_pool_id")]; pool != nil {
				refer(pool, "listeners", o)
			}
		},
		unlink: func(lb, o Object) {
			forget(lb, "listeners", o)
			forget(c.pools.byID[o.Str("default_pool_id")], "listeners", o)
		},
	}
}

func (c *Cloud) checkListener(r *request, lb, o Object) {
	checkChoice(o, "protocol", "TCP", "HTTP", "HTTPS", "UDP", "SCTP")
	checkRange(o, "protocol_port", 1, 65535)
	for _, key := range []string{"timeout_client_data", "timeout_member_connect", "timeout_member_data"} {
		checkRange(o, key, 0, 1<<31-1)
	}
	if pool := o.Str("default_pool_id"); pool != "" {
		c.poolKind().find(r, pool)
	}
	for _, other := range c.listeners.where("_lb", lb.ID()) {
		if other.ID() != o.ID() && other.Int("protocol_port") == o.Int("protocol_port") {
			panic(refuse(409, "Another Listener on this Load Balancer is already using protocol %s and protocol_port %d",
				o["protocol"], o.Int("protocol_port")))
		}
	}
	var allowed []string
	for _, text := range o.Strs("allowed_cidrs") {
		switch prefix := parseRange(text); {
		case !prefix.IsValid():
			panic(refuse(400, "Invalid input for field/attribute allowed_cidrs. Value: '%s'. Value should be IPv4 or IPv6 CIDR format", text))
		case prefix.Addr().Is4() != address(lb.Str("vip_address")).Is4():
			panic(refuse(400, "Validation failure: CIDR %s IP version incompatible with VIP %s IP version.", text, lb["vip_address"]))
		case isOVN(lb):
			panic(unsupported(lb, "OVN provider does not support allowed_cidrs option"))
		default:
			allowed = append(allowed, prefix.Masked().String())
		}
	}
	if slices.Sort(allowed); o.has("allowed_cidrs") {
		o["allowed_cidrs"] = slices.Compact(allowed)
	}
}
