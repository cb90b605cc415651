package simcloud

import (
	"maps"
	"slices"
	"strings"
)

func (c *Cloud) poolKind() octaviaKind {
	return octaviaKind{
		name: "pool", quota: "pool", title: "Pool", table: &c.pools,
		settable: Object{"description": "", "listener_id": nil, "loadbalancer_id": nil, "protocol": nil, "lb_algorithm": nil, "session_persistence": nil},
		readOnly: []string{"listener_id", "loadbalancer_id", "protocol"},
		parent: func(r *request, o Object) Object {
			if o["listener_id"] != nil {
				return c.loadBalancers.byID[c.listenerKind().find(r, o.Str("listener_id")).Str("_lb")]
			}
			return c.loadBalancerKind().find(r, o.Str("loadbalancer_id"))
		},
		check: c.checkPool,
		link: func(lb, o Object) {
			o["listeners"], o["members"] = []Object{}, []Object{}
			if listener := c.listeners.byID[o.Str("listener_id")]; listener != nil {
				listener["default_pool_id"] = o.ID()
				refer(o, "listeners", listener)
			}
			delete(o, "listener_id")
			delete(o, "loadbalancer_id")
			refer(o, "loadbalancers", lb)
			refer(lb, "pools", o)
		},
		unlink: func(lb, o Object) {
			forget(lb, "pools", o)
			for _, listener := range c.listeners.where("default_pool_id", o.ID()) {
				listener["default_pool_id"] = nil
			}
			for _, k := range []octaviaKind{c.monitorKind(), c.memberKind()} {
				for _, child := range k.table.where("_pool", o.ID()) {
					c.removePart(k, child)
				}
			}
		},
	}
}

func (c *Cloud) checkPool(_ *request, lb, o Object) {
	algorithms := []string{"ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP"}
	if !c.profile.QueensOctavia {
		algorithms = append(algorithms, "SOURCE_IP_PORT")
	}
	checkChoice(o, "lb_algorithm", algorithms...)
	checkChoice(o, "protocol", "TCP", "HTTP", "HTTPS", "PROXY", "UDP", "SCTP")
	if c.listeners.byID[o.Str("listener_id")]["default_pool_id"] != nil {
		panic(refuse(409, "This listener already has a default pool"))
	}
	if algorithm := o.Str("lb_algorithm"); isOVN(lb) != (algorithm == "SOURCE_IP_PORT") {
		panic(unsupported(lb, "%s provider does not support %s algorithm.", lb["provider"], algorithm))
	}
}

// poolParent returns the load balancer of the pool that a member or a monitor goes into.
func (c *Cloud) poolParent(r *request, pool string, child Object) Object {
	child["_pool"] = pool
	return c.loadBalancers.byID[c.poolKind().find(r, pool).Str("_lb")]
}

func (c *Cloud) memberKind() octaviaKind {
	return octaviaKind{
		name: "member", quota: "member", title: "Member", table: &c.members,
		settable: Object{"address": nil, "protocol_port": nil, "subnet_id": nil, "weight": 1, "backup": false, "monitor_address": nil, "monitor_port": nil},
		readOnly: []string{"address", "protocol_port", "subnet_id"},
		parent:   func(r *request, o Object) Object { return c.poolParent(r, r.PathValue("pool"), o) },
		check: func(_ *request, _, o Object) {
			c.checkMember(o)
			if twin := c.sameMember(o); twin != nil && twin.ID() != o.ID() {
				panic(refuse(409, "Another member on this pool is already using ip %s on protocol_port %d", o["address"], o.Int("protocol_port")))
			}
		},
		link: func(_, o Object) {
			o["operating_status"] = "NO_MONITOR"
			refer(c.pools.byID[o.Str("_pool")], "members", o)
		},
		unlink: func(_, o Object) { forget(c.pools.byID[o.Str("_pool")], "members", o) },
	}
}

func (c *Cloud) checkMember(o Object) {
	checkRange(o, "protocol_port", 1, 65535)
	checkRange(o, "weight", 0, 256)
	if !address(o.Str("address")).IsValid() {
		panic(refuse(400, "Invalid input for field/attribute address. Value: '%v'. Value should be IPv4 or IPv6 format", o["address"]))
	}
	if o["subnet_id"] != nil && c.subnets.byID[o.Str("subnet_id")] == nil {
		panic(refuse(404, "Subnet %s not found.", o["subnet_id"]))
	}
}

func sameEndpoint(a, b Object) bool {
	return a["address"] == b["address"] && a.Int("protocol_port") == b.Int("protocol_port")
}

// sameMember returns the member of o's pool that has its address and port, or nil.
func (c *Cloud) sameMember(o Object) Object {
	for _, member := range c.members.where("_pool", o.Str("_pool")) {
		if sameEndpoint(member, o) {
			return member
		}
	}
	return nil
}

// replaceMembers is the batch update. What it does not say about a member that stays is reset.
func (c *Cloud) replaceMembers(r *request) (int, any) {
	k := c.memberKind()
	lb := k.parent(r, Object{})
	var wanted []Object
	for _, given := range r.body.Objs("members") {
		member := c.newPart(r, k, given)
		k.parent(r, member)
		c.checkMember(member)
		wanted = append(wanted, member)
	}
	checkMutable(lb)
	present := c.members.where("_pool", r.PathValue("pool"))
	c.checkOctaviaQuota(k, lb.Str("project_id"), len(wanted)-len(present))
	for _, member := range present {
		stays := slices.ContainsFunc(wanted, func(other Object) bool { return sameEndpoint(member, other) })
		if !stays && !strings.EqualFold(r.query.Get("additive_only"), "true") {
			member["provisioning_status"] = "PENDING_DELETE"
		}
	}
	for _, member := range wanted {
		if old := c.sameMember(member); old != nil {
			maps.Copy(old, member.public("name", "weight", "backup", "admin_state_up"))
			old["provisioning_status"] = "PENDING_UPDATE"
		} else {
			c.addPart(k, lb, member)
		}
	}
	c.pend(lb)
	return 202, nil
}

func (c *Cloud) monitorKind() octaviaKind {
	return octaviaKind{
		name: "healthmonitor", quota: "health_monitor", title: "Health Monitor", table: &c.monitors,
		settable: Object{
			"pool_id": nil, "type": nil, "delay": nil, "timeout": nil, "max_retries": nil, "max_retries_down": 3,
			"http_method": nil, "url_path": nil, "expected_codes": nil, "http_version": nil, "domain_name": nil,
		},
		readOnly: []string{"pool_id", "type"},
		parent:   func(r *request, o Object) Object { return c.poolParent(r, o.Str("pool_id"), o) },
		check:    c.checkMonitor,
		link: func(lb, o Object) {
			pool := c.pools.byID[o.Str("_pool")]
			pool["healthmonitor_id"] = o.ID()
			delete(o, "pool_id")
			refer(o, "pools", pool)
			c.keepMonitorPort(lb)
		},
		unlink: func(lb, o Object) {
			delete(c.pools.byID[o.Str("_pool")], "healthmonitor_id")
			c.keepMonitorPort(lb)
		},
	}
}

func (c *Cloud) checkMonitor(_ *request, lb, o Object) {
	checkChoice(o, "type", "TCP", "HTTP", "HTTPS", "PING", "TLS-HELLO", "UDP-CONNECT")
	checkRange(o, "delay", 0, 1<<31-1)
	checkRange(o, "timeout", 0, 1<<31-1)
	checkRange(o, "max_retries", 1, 10)
	checkRange(o, "max_retries_down", 1, 10)
	kind := o.Str("type")
	for key, usual := range map[string]string{"http_method": "GET", "url_path": "/", "expected_codes": "200"} {
		// Queens fills these in for every type.
		switch http := strings.HasPrefix(kind, "HTTP") || c.profile.QueensOctavia; {
		case !http && o[key] != nil:
			panic(refuse(400, "%s is not a valid option for health monitors of type %s", key, kind))
		case http && o[key] == nil:
			o[key] = usual
		}
	}
	if id := c.pools.byID[o.Str("_pool")].Str("healthmonitor_id"); id != "" && id != o.ID() {
		panic(refuse(409, "This pool already has a health monitor"))
	}
	if isOVN(lb) && kind != "TCP" && kind != "UDP-CONNECT" {
		panic(unsupported(lb, "OVN provider does not support %s health monitor type", kind))
	}
}

// keepMonitorPort makes or removes the one port from which OVN checks all members on a subnet.
func (c *Cloud) keepMonitorPort(lb Object) {
	if !isOVN(lb) {
		return
	}
	subnet := lb.Str("vip_subnet_id")
	name := "ovn-lb-hm-" + subnet
	needed := slices.ContainsFunc(c.monitors.rows, func(monitor Object) bool {
		return c.loadBalancers.byID[monitor.Str("_lb")].Str("vip_subnet_id") == subnet
	})
	if !needed {
		c.removePortsOf(name)
	} else if len(c.ports.where("device_id", name)) == 0 {
		c.addServicePort(c.subnets.byID[subnet], "", Object{
			"name": name, "device_id": name, "device_owner": "ovn-lb-hm:distributed", "project_id": lb["project_id"],
		})
	}
}
