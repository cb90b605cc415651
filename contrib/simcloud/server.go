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

// findServerTo finds a server that is unlocked and, if states are given, in one of them.
func (c *Cloud) findServerTo(r *request, action string, states ...string) Object {
	server := c.findServer(r)
	switch {
	case server.Bool("locked") && !r.admin:
		panic(refuse(409, "Instance %s is locked", server.ID()))
	case len(states) == 0:
	case !slices.Contains(states, server.Str(vmState)):
		panic(refuse(409, "Cannot '%s' instance %s while it is in vm_state %s", action, server.ID(), server[vmState]))
	case server[taskState] != nil:
		panic(refuse(409, "Cannot '%s' instance %s while it is in task_state %s", action, server.ID(), server[taskState]))
	}
	return server
}

func (r *request) showServer(server Object, fields ...string) Object {
	shown := server.public(fields...)
	if shown.has("flavor") && r.microversion() < 47 {
		shown["flavor"] = Object{"id": server["_flavor"]}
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
			return server.Str("tenant_id") == r.project.ID && name.MatchString(server.Str("name")) &&
				(len(statuses) == 0 || matches(server, map[string][]string{"status": statuses})) &&
				!slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(server.Strs("tags"), tag) })
		}))
		for i, server := range page {
			page[i] = r.showServer(server, fields...)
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
	return 200, Object{"server": r.showServer(server)}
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
	server := c.findServerTo(r, "update metadata", "active", "stopped")
	if r.Method == http.MethodPut {
		clear(server.Obj("metadata"))
	}
	maps.Copy(server.Obj("metadata"), given)
	return 200, Object{"metadata": server["metadata"]}
}

func (c *Cloud) actOnServer(r *request) (int, any) {
	settle := func(server Object, status, state string) {
		c.change(server, Object{"status": status, vmState: state})
		delete(server, "fault")
	}
	switch {
	case r.body.has("lock"), r.body.has("unlock"):
		c.findServer(r)["locked"] = r.body.has("lock")
	case r.body.has("os-stop"):
		settle(c.findServerTo(r, "stop", "active", "error"), "SHUTOFF", "stopped")
	case r.body.has("os-start"):
		settle(c.findServerTo(r, "start", "stopped"), "ACTIVE", "active")
	case r.body.has("os-resetState") && !r.admin:
		panic(refuse(403, "Policy doesn't allow os_compute_api:os-admin-actions:reset_state to be performed."))
	case r.body.has("os-resetState"):
		state := r.body.Obj("os-resetState").Str("state")
		settle(c.findServer(r), strings.ToUpper(state), state)
	default:
		panic(refuse(400, "There is no such action: %s", unknownKey(r.body)))
	}
	return 202, nil
}

func (c *Cloud) attachInterface(r *request) (int, any) {
	server := c.findServerTo(r, "attach_interface", "active", "stopped")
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
	addresses, network := server.Obj("addresses"), c.networks.byID[port.Str("network_id")].Str("name")
	for _, ip := range port.Objs("fixed_ips") {
		addresses[network] = append(addresses.Objs(network), Object{
			"addr": ip["ip_address"], "version": ipVersion(address(ip.Str("ip_address"))), "OS-EXT-IPS:type": "fixed",
		})
	}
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

func (c *Cloud) deleteServer(r *request) (int, any) {
	server := c.findServerTo(r, "delete")
	if server[taskState] == "deleting" {
		return 204, nil
	}
	c.change(server, Object{taskState: "deleting"})
	c.after(1, func() {
		c.unbind(c.ports.where("device_id", server.ID()))
		for _, volume := range c.volumes.where("_server", server.ID()) {
			if c.profile.StaleAttachments && volume["status"] == "in-use" {
				continue
			}
			if detach(volume); volume.Bool("_deleteOnTermination") {
				c.removeVolume(volume)
			}
		}
		if group := c.serverGroups.byID[server.Str("_group")]; group != nil {
			group["members"] = without(group.Strs("members"), server.ID())
		}
		c.servers.remove(server.ID())
		c.charge(server, -1)
	})
	return 204, nil
}
