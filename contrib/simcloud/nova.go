package simcloud

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
)

func (c *Cloud) routeNova() {
	const root = Compute + "/v2.1"
	version := func(r *request) Object {
		v := r.version("v2.1", "CURRENT", "/v2.1/")
		v["min_version"], v["version"] = "2.1", "2.93"
		return v
	}
	c.handleOpen("GET "+Compute, func(r *request) (int, any) { return 200, Object{"versions": []Object{version(r)}} })
	c.handleOpen("GET "+root, func(r *request) (int, any) { return 200, Object{"version": version(r)} })
	for route, h := range map[string]handler{
		"GET /servers":                             c.listServers("id", "name"),
		"GET /servers/detail":                      c.listServers(),
		"POST /servers":                            c.createServer,
		"GET /servers/{id}":                        func(r *request) (int, any) { return 200, Object{"server": c.showServer(r, c.findServer(r))} },
		"PUT /servers/{id}":                        c.updateServer,
		"DELETE /servers/{id}":                     c.deleteServer,
		"POST /servers/{id}/metadata":              c.setMetadata,
		"PUT /servers/{id}/metadata":               c.setMetadata,
		"POST /servers/{id}/action":                c.actOnServer,
		"POST /servers/{id}/os-interface":          c.attachInterface,
		"POST /servers/{id}/os-volume_attachments": c.attachVolume,
		"GET /os-server-groups":                    c.listServerGroups,
		"POST /os-server-groups":                   c.createServerGroup,
		"GET /os-server-groups/{id}": func(r *request) (int, any) {
			return 200, Object{"server_group": c.findServerGroup(r)}
		},
		"DELETE /os-server-groups/{id}": func(r *request) (int, any) {
			c.serverGroups.remove(c.findServerGroup(r).ID())
			return 204, nil
		},
		"GET /os-keypairs":      c.listKeypairs,
		"POST /os-keypairs":     c.createKeypair,
		"GET /os-keypairs/{id}": func(r *request) (int, any) { return 200, Object{"keypair": c.findKeypair(r)} },
		"DELETE /os-keypairs/{id}": func(r *request) (int, any) {
			c.keypairs.remove(c.findKeypair(r).ID())
			return 204, nil
		},
		"GET /flavors/detail": func(r *request) (int, any) {
			page, next := r.page(r.afterMarker(c.flavors.rows))
			return 200, r.listing("flavors", page, next)
		},
		"GET /flavors/{id}":           func(r *request) (int, any) { return 200, Object{"flavor": c.findFlavor(r.PathValue("id"), 404)} },
		"GET /os-availability-zone":   listZones("az2", "nova"),
		"GET /limits":                 c.computeLimits,
		"PUT /os-quota-sets/{target}": c.setQuotas("quota_set", 200),
	} {
		method, path, _ := strings.Cut(route, " ")
		c.handle(method+" "+root+path, h)
	}
}

// microversion returns the minor version of Nova's API that the request asks for.
func (r *request) microversion() int {
	_, minor, _ := strings.Cut(r.Header.Get("X-OpenStack-Nova-API-Version"), ".")
	if minor == "" {
		_, minor, _ = strings.Cut(r.Header.Get("OpenStack-API-Version"), ".")
	}
	n, _ := strconv.Atoi(minor)
	return max(n, 1)
}

func checkSchema(field string, o Object, allowed ...string) {
	if key := unknownKey(o, allowed...); key != "" {
		panic(refuse(400, "Invalid input for field/attribute %s. Additional properties are not allowed ('%s' was unexpected)", field, key))
	}
}

func checkName(o Object) {
	if name := o.Str("name"); name == "" || len([]rune(name)) > 255 || name != strings.TrimSpace(name) {
		panic(refuse(400, "Invalid input for field/attribute name. Value: %s.", name))
	}
}

func listZones(names ...string) handler {
	return func(*request) (int, any) {
		var zones []Object
		for _, name := range names {
			zones = append(zones, Object{"zoneName": name, "zoneState": Object{"available": true}, "hosts": nil})
		}
		return 200, Object{"availabilityZoneInfo": zones}
	}
}

func (c *Cloud) findFlavor(id string, statusIfAbsent int) Object {
	flavor := c.flavors.byID[id]
	if flavor == nil {
		panic(refuse(statusIfAbsent, "Flavor %s could not be found.", id))
	}
	return flavor
}

// share returns what a server of the flavor counts against each quota.
func share(flavor Object) map[string]int {
	return map[string]int{"instances": 1, "cores": flavor.Int("vcpus"), "ram": flavor.Int("ram")}
}

// charge adds a server to its project's usage, or with -1 takes it out.
func (c *Cloud) charge(server Object, sign int) {
	for name, amount := range share(server.Obj("flavor")) {
		c.project(server.Str("tenant_id")).computeUsed[name] += sign * amount
	}
}

func (c *Cloud) computeLimits(r *request) (int, any) {
	project, limits := c.quotas(r)
	used := c.project(project).computeUsed
	absolute := Object{
		"maxTotalInstances": limits["instances"], "totalInstancesUsed": used["instances"],
		"maxTotalCores": limits["cores"], "totalCoresUsed": used["cores"],
		"maxTotalRAMSize": limits["ram"], "totalRAMUsed": used["ram"],
		"maxServerGroups": limits["server_groups"], "totalServerGroupsUsed": len(c.serverGroups.where("project_id", project)),
		"maxServerGroupMembers": limits["server_group_members"], "maxTotalKeypairs": limits["key_pairs"], "maxServerMeta": 128,
	}
	if r.quirks.UnifiedLimits {
		for name := range absolute {
			if strings.HasPrefix(name, "max") && name != "maxTotalInstances" {
				absolute[name] = 0
			}
		}
	}
	return 200, Object{"limits": Object{"rate": []Object{}, "absolute": absolute}}
}

func (c *Cloud) listServerGroups(r *request) (int, any) {
	groups := c.serverGroups.where("project_id", r.project.ID)
	offset, _ := strconv.Atoi(r.query.Get("offset"))
	page, _ := r.page(groups[min(max(offset, 0), len(groups)):])
	return 200, Object{"server_groups": page}
}

func (c *Cloud) createServerGroup(r *request) (int, any) {
	given := r.wrapped("server_group")
	checkSchema("server_group", given, "name", "policies")
	checkName(given)
	known := []string{"affinity", "anti-affinity"}
	if r.microversion() >= 15 {
		known = append(known, "soft-affinity", "soft-anti-affinity")
	}
	policies := given.Strs("policies")
	if len(policies) != 1 || !slices.Contains(known, policies[0]) {
		panic(refuse(400, "Invalid input for field/attribute policies. Value: %v. It is not one of %v", policies, known))
	}
	if exceeds(len(c.serverGroups.where("project_id", r.project.ID))+1, r.project.quotas[Compute]["server_groups"]) {
		panic(refuse(403, "Quota exceeded, too many server groups."))
	}
	return 200, Object{"server_group": c.serverGroups.add(Object{
		"id": newID(), "name": given["name"], "policies": policies, "members": []string{}, "metadata": Object{},
		"project_id": r.project.ID, "user_id": r.project.UserID,
	})}
}

func (c *Cloud) findServerGroup(r *request) Object {
	group := c.serverGroups.byID[r.PathValue("id")]
	if group == nil || !r.owns(group) {
		panic(refuse(404, "Instance group %s could not be found.", r.PathValue("id")))
	}
	return group
}

var keypairName = regexp.MustCompile(`^[A-Za-z0-9_ -]+$`)

// keypairID makes a keypair's name unique for its user, as Nova's index does.
func (r *request) keypairID(name string) string { return r.project.UserID + "/" + name }

func showKeypair(keypair Object) Object {
	return Object{"keypair": keypair.public("name", "public_key", "fingerprint", "type", "user_id")}
}

func (c *Cloud) listKeypairs(r *request) (int, any) {
	shown := []Object{}
	for _, keypair := range c.keypairs.where("user_id", r.project.UserID) {
		shown = append(shown, showKeypair(keypair))
	}
	return 200, Object{"keypairs": shown}
}

func (c *Cloud) createKeypair(r *request) (int, any) {
	given := r.wrapped("keypair")
	checkSchema("keypair", given, "name", "public_key", "type")
	checkName(given)
	name := given.Str("name")
	if !keypairName.MatchString(name) {
		panic(refuse(400, "An invalid 'name' value was provided. The name must be: Only expected characters: [_- 0-9a-zA-Z]"))
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(given.Str("public_key")))
	switch {
	case exceeds(len(c.keypairs.where("user_id", r.project.UserID))+1, r.project.quotas[Compute]["key_pairs"]):
		panic(refuse(403, "Quota exceeded, too many key pairs."))
	case err != nil:
		panic(refuse(400, "Keypair data is invalid: failed to generate fingerprint"))
	case c.keypairs.byID[r.keypairID(name)] != nil:
		panic(refuse(409, "Key pair '%s' already exists.", name))
	}
	return 201, showKeypair(c.keypairs.add(Object{
		"id": r.keypairID(name), "name": name, "type": "ssh", "user_id": r.project.UserID,
		"public_key": given["public_key"], "fingerprint": ssh.FingerprintLegacyMD5(key),
	}))
}

func (c *Cloud) findKeypair(r *request) Object {
	keypair := c.keypairs.byID[r.keypairID(r.PathValue("id"))]
	if keypair == nil {
		panic(refuse(404, "Keypair %s not found for user %s", r.PathValue("id"), r.project.UserID))
	}
	return keypair
}
