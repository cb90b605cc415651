package simcloud

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const (
	vmState   = "OS-EXT-STS:vm_state"
	taskState = "OS-EXT-STS:task_state"
	zoneKey   = "OS-EXT-AZ:availability_zone"
)

func (c *Cloud) findServer(r *request) Object {
	server := c.servers.byID[r.PathValue("id")]
	if server == nil || !r.admin && server.Str("tenant_id") != r.project.ID {
		panic(refuse(404, "Instance %s could not be found.", r.PathValue("id")))
	}
	return server
}

// findServerTo finds a server that is unlocked and, if states are given, idle in one of them.
func (c *Cloud) findServerTo(r *request, action string, states ...string) Object {
	server := c.findServer(r)
	if server.Bool("locked") && !r.admin {
		panic(refuse(409, "Instance %s is locked", server.ID()))
	}
	if len(states) == 0 {
		return server
	}
	checkState(server, action, states...)
	if server[taskState] != nil {
		panic(refuse(409, "Cannot '%s' instance %s while it is in task_state %s", action, server.ID(), server[taskState]))
	}
	return server
}

func checkState(server Object, action string, states ...string) {
	if !slices.Contains(states, server.Str(vmState)) {
		panic(refuse(409, "Cannot '%s' instance %s while it is in vm_state %s", action, server.ID(), server[vmState]))
	}
}

func (c *Cloud) showServer(r *request, server Object, fields ...string) Object {
	shown := server.public(fields...)
	if shown.has("flavor") && r.microversion() < 47 {
		shown["flavor"] = Object{"id": server["_flavor"]}
	}
	if len(fields) == 0 {
		shown["addresses"] = c.addressesOf(server)
	}
	return shown
}

func (c *Cloud) listServers(fields ...string) handler {
	return func(r *request) (int, any) {
		name, err := regexp.Compile("(?i)" + r.query.Get("name"))
		if err != nil {
			panic(refuse(400, "Invalid input for query parameters name. '%s' is not a 'regex'", r.query.Get("name")))
		}
		statuses := r.query["status"]
		known := strings.Fields("ACTIVE BUILD DELETED ERROR HARD_REBOOT MIGRATING PASSWORD PAUSED REBOOT REBUILD RESCUE RESIZE " +
			"REVERT_RESIZE SHELVED SHELVED_OFFLOADED SHUTOFF SOFT_DELETED SUSPENDED VERIFY_RESIZE")
		if len(statuses) > 0 && !slices.ContainsFunc(statuses, func(s string) bool { return slices.Contains(known, strings.ToUpper(s)) }) {
			panic(refuse(400, "Invalid status value"))
		}
		tags := strings.FieldsFunc(r.query.Get("tags"), func(c rune) bool { return c == ',' })
		newestFirst := slices.Clone(c.servers.rows)
		slices.Reverse(newestFirst)
		page, next := r.page(filter(r.afterMarker(newestFirst), func(server Object) bool {
			return server.Str("tenant_id") == r.project.ID && !isSoftDeleted(server) && name.MatchString(server.Str("name")) &&
				(len(statuses) == 0 || matches(server, map[string][]string{"status": statuses})) &&
				!slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(server.Strs("tags"), tag) })
		}))
		for i, server := range page {
			page[i] = c.showServer(r, server, fields...)
		}
		return 200, r.listing("servers", page, next)
	}
}

func (c *Cloud) updateServer(r *request) (int, any) {
	changes := r.wrapped("server")
	checkSchema("server", changes, "name", "description", "accessIPv4", "accessIPv6")
	if changes.has("name") {
		checkName(changes)
	}
	server := c.findServer(r)
	c.change(server, changes)
	return 200, Object{"server": c.showServer(r, server)}
}

func (c *Cloud) change(server, changes Object) {
	maps.Copy(server, changes)
	server["updated"] = c.now().Format(zonedTime)
}

var metadataKey = regexp.MustCompile(`^[a-zA-Z0-9_:. -]{1,255}$`)

func checkMetadata(metadata Object) {
	for key, value := range metadata {
		if text, ok := value.(string); !ok || len([]rune(text)) > 255 || !metadataKey.MatchString(key) {
			panic(refuse(400, "Invalid input for field/attribute %s. Value: %v. It is too long or not a string", key, value))
		}
	}
}

// setMetadata merges on POST and replaces on PUT.
func (c *Cloud) setMetadata(r *request) (int, any) {
	given := r.wrapped("metadata")
	checkMetadata(given)
	server := c.findServerTo(r, "update metadata")
	checkState(server, "update metadata", "active", "paused", "suspended", "stopped")
	if r.Method == http.MethodPut {
		clear(server.Obj("metadata"))
	}
	maps.Copy(server.Obj("metadata"), given)
	return 200, Object{"metadata": server["metadata"]}
}

func (c *Cloud) attachInterface(r *request) (int, any) {
	server := c.findServerTo(r, "attach_interface", "active", "paused", "stopped")
	port := c.freePort(r, r.wrapped("interfaceAttachment").Str("port_id"), 404)
	c.bind(server, port)
	return 200, Object{"interfaceAttachment": Object{
		"port_id": port.ID(), "net_id": port["network_id"], "mac_addr": port["mac_address"],
		"fixed_ips": port["fixed_ips"], "port_state": port["status"],
	}}
}

func (c *Cloud) freePort(r *request, id string, statusIfAbsent int) Object {
	port := c.ports.byID[id]
	if port == nil || !r.owns(port) {
		panic(refuse(statusIfAbsent, "Port id %s could not be found.", id))
	}
	if port.Str("device_id") != "" {
		panic(refuse(409, "Port %s is still in use.", id))
	}
	return port
}

func (c *Cloud) bind(server, port Object) {
	maps.Copy(port, Object{"device_id": server.ID(), "device_owner": "compute:" + server.Str(zoneKey), "status": "ACTIVE"})
	c.touch(port)
	server["_ports"] = append(without(server.Strs("_ports"), port.ID()), port.ID())
}

// addressesOf returns what Nova knows of the addresses on a server's ports, by the name of the network.
func (c *Cloud) addressesOf(server Object) Object {
	addresses := Object{}
	for _, id := range server.Strs("_ports") {
		port := c.ports.byID[id]
		if port.Str("device_id") != server.ID() {
			continue
		}
		network := c.networks.byID[port.Str("network_id")].Str("name")
		add := func(kind, text string) {
			addresses[network] = append(addresses.Objs(network), Object{
				"addr": text, "version": ipVersion(address(text)), "OS-EXT-IPS:type": kind, "OS-EXT-IPS-MAC:mac_addr": port["mac_address"],
			})
		}
		for _, ip := range port.Objs("fixed_ips") {
			add("fixed", ip.Str("ip_address"))
		}
		for _, ip := range c.floatingIPs.where("port_id", id) {
			add("floating", ip.Str("floating_ip_address"))
		}
	}
	return addresses
}

// unbind frees the ports, and deletes those that Nova made itself.
func (c *Cloud) unbind(ports []Object) {
	for _, port := range ports {
		maps.Copy(port, Object{"device_id": "", "device_owner": "", "status": "DOWN"})
		c.touch(port)
		if port.Bool("_byNova") {
			c.removePort(port)
		}
	}
}

func (c *Cloud) setFault(server Object, message string) {
	c.change(server, Object{
		"status": "ERROR", vmState: "error", taskState: nil,
		"fault": Object{"code": 500, "created": c.now().Format(zonedTime), "message": message},
	})
}
