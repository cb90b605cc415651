package simcloud

import (
	"slices"
	"strings"
)

// shareNetwork makes the one kind of RBAC policy that is imitated: a network shared with a project.
func (c *Cloud) shareNetwork(r *request) (int, any) {
	policy := r.wrapped("rbac_policy")
	if policy["object_type"] != "network" || policy["action"] != "access_as_shared" {
		panic(refuse(400, "Invalid action '%s' for object type '%s'.", policy["action"], policy["object_type"]))
	}
	network := c.networkKind().find(r, policy.Str("object_id"))
	if !r.owns(network) {
		panic(invalidInput("Cannot manipulate RBAC of object %s, which belongs to another project", network.ID()))
	}
	network["_guests"] = append(network.Strs("_guests"), policy.Str("target_tenant"))
	policy["id"] = newID()
	return 201, Object{"rbac_policy": policy}
}

// shares reports whether the network is shared with everyone, or with the caller's project.
func (r *request) shares(network Object) bool {
	return network.Bool("shared") || slices.Contains(network.Strs("_guests"), r.project.ID)
}

// checkPortPolicy refuses what only the network's owner may ask for, even where it would change nothing.
func checkPortPolicy(r *request, verb string, network, given Object) {
	if r.owns(network) {
		return
	}
	for key, asked := range map[string]bool{
		"port_security_enabled": given["port_security_enabled"] != nil,
		"mac_address":           given["mac_address"] != nil,
		"allowed_address_pairs": given["allowed_address_pairs"] != nil,
		"device_owner":          strings.HasPrefix(given.Str("device_owner"), "network:"),
		"fixed_ips":             verb == "update" && given.has("fixed_ips"),
		"fixed_ips:ip_address":  slices.ContainsFunc(given.Objs("fixed_ips"), func(ip Object) bool { return ip.has("ip_address") }),
	} {
		if asked {
			panic(forbidden(verb + "_port:" + key))
		}
	}
}
