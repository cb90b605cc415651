package simcloud

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"
)

const maxUserData = 65535

func (c *Cloud) createServer(r *request) (int, any) {
	given := r.wrapped("server")
	c.checkServer(r, given)
	flavor := c.findFlavor(given.Str("flavorRef"), 400)
	checkServerQuota(r.project, flavor)
	for _, network := range given.Objs("networks") {
		if network.has("port") {
			c.freePort(r, network.Str("port"), 400)
		} else if try(func() { c.networkKind().find(r, network.Str("uuid")) }) != nil {
			panic(refuse(400, "Network %s could not be found.", network.Str("uuid")))
		}
	}
	group := c.hintedGroup(r)
	now := c.now().Format(zonedTime)
	server := Object{
		"id": newID(), "name": given["name"], "description": given["description"], "tenant_id": r.project.ID, "user_id": r.project.UserID,
		"status": "BUILD", vmState: "building", taskState: "scheduling", "OS-EXT-STS:power_state": 0, "OS-SRV-USG:launched_at": nil,
		"created": now, "updated": now, "hostId": "", zoneKey: given.Str("availability_zone"), "locked": false,
		"metadata": Object{}, "tags": given.Strs("tags"), "key_name": given["key_name"], "config_drive": "",
		"image": c.bootImage(r, given, flavor), "_group": group.ID(), volumesAttached: []Object{}, "_attachments": Object{},
	}
	setFlavor(server, flavor)
	maps.Copy(server.Obj("metadata"), given.Obj("metadata"))
	if given.Bool("config_drive") {
		server["config_drive"] = "True"
	}
	c.reserveVolumes(r, server, given.Objs("block_device_mapping_v2"))
	c.enroll(c.servers.add(server))
	c.whileBuilding(server, 1, func() { c.place(r, server, given.Objs("networks")) })
	c.whileBuilding(server, 2, func() { c.launch(server) })
	return 202, Object{"server": Object{"id": server.ID(), "links": []Object{}, "adminPass": rand.Text()[:12]}}
}

func (c *Cloud) checkServer(r *request, given Object) {
	allowed := strings.Fields("name imageRef flavorRef networks key_name availability_zone metadata user_data config_drive " +
		"block_device_mapping_v2 security_groups description adminPass min_count max_count")
	if r.microversion() >= 52 {
		allowed = append(allowed, "tags")
	}
	checkSchema("server", given, allowed...)
	checkName(given)
	checkMetadata(given.Obj("metadata"))
	zone := given.Str("availability_zone")
	switch {
	case r.microversion() >= 37 && !given.has("networks"):
		panic(refuse(400, "Invalid input for field/attribute server. 'networks' is a required property"))
	case len(given.Str("user_data")) > maxUserData:
		panic(refuse(400, "Invalid input for field/attribute user_data. The value is too long"))
	case given.has("key_name") && c.keypairs.byID[r.keypairID(given.Str("key_name"))] == nil:
		panic(refuse(400, "Invalid key_name provided."))
	case given.has("availability_zone") && !slices.ContainsFunc(hypervisors, func(h hypervisor) bool { return h.zone == zone }):
		panic(refuse(400, "The requested availability zone is not available"))
	}
}

func checkServerQuota(p *Project, flavor Object) {
	used := p.computeUsed
	for name, more := range share(flavor) {
		if limit := p.quotas[Compute][name]; exceeds(used[name]+more, limit) {
			panic(refuse(403, "Quota exceeded for %s: Requested %d, but already used %d of %d %s", name, more, used[name], limit, name))
		}
	}
}

func (c *Cloud) hintedGroup(r *request) Object {
	hints := r.body.Obj("os:scheduler_hints")
	if !hints.has("group") {
		return nil
	}
	group := c.serverGroups.byID[hints.Str("group")]
	if group == nil || !r.owns(group) {
		panic(refuse(400, "Instance group %s could not be found.", hints["group"]))
	}
	if exceeds(len(group.Strs("members"))+1, r.project.quotas[Compute]["server_group_members"]) {
		panic(refuse(403, "Quota exceeded, too many servers in group"))
	}
	return group
}

// bootImage returns the server's image attribute, which is "" when it boots from a volume.
func (c *Cloud) bootImage(r *request, given, flavor Object) any {
	if given.Str("imageRef") == "" {
		if len(given.Objs("block_device_mapping_v2")) == 0 {
			panic(refuse(400, "Missing imageRef attribute"))
		}
		return ""
	}
	switch image := c.visibleImage(r, given.Str("imageRef")); {
	case image == nil:
		panic(refuse(400, "Can not find requested image"))
	case image.Str("status") != "active":
		panic(refuse(400, "Image %s is not active.", image.ID()))
	case image.Int("min_ram") > flavor.Int("ram"):
		panic(refuse(400, "Flavor's memory is too small for requested image."))
	case image.Int("min_disk") > flavor.Int("disk"):
		panic(refuse(400, "Flavor's disk is smaller than the minimum size specified in image metadata."))
	}
	return Object{"id": given["imageRef"]}
}

// reserveVolumes happens within the POST, so a second server on a volume is refused at once.
func (c *Cloud) reserveVolumes(r *request, server Object, mappings []Object) {
	for _, mapping := range mappings {
		switch volume := c.volumes.byID[mapping.Str("uuid")]; {
		case mapping.has("volume_type") && r.microversion() < 67:
			panic(refuse(400, "Invalid input for field/attribute 0. Additional properties are not allowed ('volume_type' was unexpected)"))
		case mapping.Str("source_type") == "image":
		case volume == nil || volume.Str("_project") != r.project.ID:
			panic(refuse(400, "Block Device Mapping is Invalid: failed to get volume %s.", mapping["uuid"]))
		case volume.Str("bootable") != "true" && mapping.Int("boot_index") == 0:
			panic(refuse(400, "Block Device %s is not bootable.", volume.ID()))
		default:
			checkReservable(volume)
		}
	}
	for _, mapping := range mappings {
		volume := c.volumes.byID[mapping.Str("uuid")]
		if mapping.Str("source_type") == "image" {
			volume = c.addVolume(r, Object{"name": "", "imageRef": mapping["uuid"], "size": mapping["volume_size"], "volume_type": mapping["volume_type"]})
		}
		c.mapVolume(server, volume, mapping.Bool("delete_on_termination"))
	}
}

// whileBuilding schedules a step of a boot, which a failure or a delete cancels.
func (c *Cloud) whileBuilding(server Object, paces int, step func()) {
	c.after(paces, func() {
		if server["status"] == "BUILD" && server[taskState] != "deleting" {
			step()
		}
	})
}

// place gives the server a hypervisor and its ports.
func (c *Cloud) place(r *request, server Object, networks []Object) {
	host, found := c.schedule(server)
	if !found {
		c.setFault(server, "No valid host was found. There are not enough hosts available.")
		return
	}
	c.change(server, Object{"hostId": host.name, zoneKey: host.zone, taskState: "spawning"})
	var ports []Object
	refused := try(func() {
		for _, network := range networks {
			port := c.ports.byID[network.Str("port")]
			if !network.has("port") {
				port = c.create(r, c.portKind(), Object{"network_id": network["uuid"], "_byNova": true})
			}
			if port != nil {
				ports = append(ports, port)
			}
			c.bind(server, c.freePort(r, port.ID(), 400))
		}
	})
	if refused != nil {
		// As on the lab, the cleanup frees a port even if another server has it.
		c.abortBuild(server, ports, "Failed to allocate the network(s), not rescheduling.")
	} else if c.failBoot != nil && c.failBoot.MatchString(server.Str("name")) {
		c.abortBuild(server, ports, "The hypervisor refused to start it.")
	}
}

func (c *Cloud) abortBuild(server Object, ports []Object, reason string) {
	c.unbind(ports)
	server["hostId"] = ""
	c.setFault(server, "Build of instance "+server.ID()+" aborted: "+reason)
}

// schedule picks a hypervisor in the server's zone that its group's policy allows.
func (c *Cloud) schedule(server Object) (hypervisor, bool) {
	group := c.serverGroups.byID[server.Str("_group")]
	var taken []string
	for _, id := range group.Strs("members") {
		if host := c.servers.byID[id].Str("hostId"); host != "" {
			taken = append(taken, host)
		}
	}
	for _, h := range hypervisors {
		switch policies := group.Strs("policies"); {
		case server[zoneKey] != "" && server[zoneKey] != h.zone:
		case slices.Contains(policies, "anti-affinity") && slices.Contains(taken, h.name):
		case slices.Contains(policies, "affinity") && len(taken) > 0 && taken[0] != h.name:
		default:
			return h, true
		}
	}
	return hypervisor{}, false
}

func (c *Cloud) launch(server Object) {
	c.connectVolumes(server)
	c.change(server, Object{
		"status": "ACTIVE", vmState: "active", taskState: nil, "OS-EXT-STS:power_state": 1, "OS-SRV-USG:launched_at": c.now().Format(microTime),
	})
}
