package simcloud

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func (c *Cloud) routeCinder() {
	c.handleOpen("GET "+Volume, func(r *request) (int, any) {
		return 300, Object{"versions": []Object{r.version("v3.0", "CURRENT", "/v3/")}}
	})
	for route, h := range map[string]handler{
		"GET /volumes/detail": c.listVolumes,
		"POST /volumes": func(r *request) (int, any) {
			return 202, Object{"volume": c.addVolume(r, r.wrapped("volume")).public()}
		},
		"GET /volumes/{id}":        func(r *request) (int, any) { return 200, Object{"volume": c.findVolume(r).public()} },
		"DELETE /volumes/{id}":     c.deleteVolume,
		"DELETE /attachments/{id}": c.deleteAttachment,
		"POST /volumes/{id}/metadata": func(r *request) (int, any) {
			metadata := c.findVolume(r).Obj("metadata")
			maps.Copy(metadata, r.wrapped("metadata"))
			return 200, Object{"metadata": metadata}
		},
		"GET /types":                  func(*request) (int, any) { return 200, Object{"volume_types": c.volumeTypes.rows} },
		"GET /os-availability-zone":   listZones("nova"),
		"GET /limits":                 c.volumeLimits,
		"PUT /os-quota-sets/{target}": c.setQuotas("quota_set", 200),
	} {
		method, path, _ := strings.Cut(route, " ")
		c.handle(method+" "+Volume+"/v3/{project}"+path, func(r *request) (int, any) {
			if r.PathValue("project") != r.project.ID {
				panic(refuse(400, "Malformed request url"))
			}
			return h(r)
		})
	}
}

func (c *Cloud) findVolume(r *request) Object {
	volume := c.volumes.byID[r.PathValue("id")]
	if volume == nil || !r.admin && volume.Str("_project") != r.project.ID {
		panic(refuse(404, "Volume %s could not be found.", r.PathValue("id")))
	}
	return volume
}

// dictItem matches one item of the Python literal that Cinder's metadata filter is.
var dictItem = regexp.MustCompile(`['"](.*?)['"]\s*:\s*['"](.*?)['"]`)

func (c *Cloud) listVolumes(r *request) (int, any) {
	items := dictItem.FindAllStringSubmatch(r.query.Get("metadata"), -1)
	newestFirst := c.volumes.where("_project", r.project.ID)
	slices.Reverse(newestFirst)
	page, next := r.page(filter(r.afterMarker(newestFirst), func(volume Object) bool {
		return (!r.query.Has("name") || volume.Str("name") == r.query.Get("name")) &&
			!slices.ContainsFunc(items, func(item []string) bool { return volume.Obj("metadata").Str(item[1]) != item[2] })
	}))
	return 200, r.listing("volumes", publicAll(page), next)
}

func (c *Cloud) addVolume(r *request, given Object) Object {
	size, image := given.Int("size"), c.visibleImage(r, given.Str("imageRef"))
	typeName := cmp.Or(given.Str("volume_type"), "__DEFAULT__")
	types := filter(c.volumeTypes.rows, func(t Object) bool { return t.ID() == typeName || t.Str("name") == typeName })
	volumes, gigabytes := c.volumeUsage(r.project.ID)
	switch limits := r.project.quotas[Volume]; {
	case size < 1:
		panic(refuse(400, "Invalid input for field/attribute size. Value: %v. It is less than the minimum of 1", given["size"]))
	case len(types) == 0:
		panic(refuse(404, "Volume type with name %s could not be found.", typeName))
	case given.has("imageRef") && image == nil:
		panic(refuse(400, "Invalid image identifier or unable to access requested image."))
	case size < image.Int("min_disk"):
		panic(refuse(400, "Invalid input received: Volume size %dGB cannot be smaller than the image minDisk size %dGB.", size, image.Int("min_disk")))
	case cmp.Or(given.Str("availability_zone"), "nova") != "nova":
		panic(refuse(400, "Availability zone '%s' is invalid.", given["availability_zone"]))
	case exceeds(gigabytes+size, limits["gigabytes"]):
		panic(refuse(413, "VolumeSizeExceedsAvailableQuota: Requested volume or snapshot exceeds allowed gigabytes quota. "+
			"Requested %dG, quota is %dG and %dG has been consumed.", size, limits["gigabytes"], gigabytes))
	case exceeds(volumes+1, limits["volumes"]):
		panic(refuse(413, "VolumeLimitExceeded: Maximum number of volumes allowed (%d) exceeded for quota 'volumes'.", limits["volumes"]))
	}
	volume := c.volumes.add(Object{
		"id": newID(), "name": given["name"], "description": given["description"], "size": size, "status": "creating",
		"volume_type": types[0]["name"], "availability_zone": "nova", "bootable": "false", "metadata": Object{}, "attachments": []Object{},
		"created_at": c.now().Format(microTime), "updated_at": nil, "user_id": r.project.UserID, "_project": r.project.ID,
	})
	maps.Copy(volume.Obj("metadata"), given.Obj("metadata"))
	c.after(1, func() {
		if volume["status"] == "creating" {
			volume["status"] = "available"
		}
		if image != nil {
			volume["bootable"], volume["volume_image_metadata"] = "true", Object{"image_id": image.ID(), "image_name": image["name"]}
		}
	})
	return volume
}

func (c *Cloud) deleteVolume(r *request) (int, any) {
	volume := c.findVolume(r)
	if status := volume.Str("status"); status != "available" && status != "error" {
		panic(refuse(400, "Invalid volume: Volume status must be available or error or error_restoring or error_extending or error_managing "+
			"and must not be migrating, attached, belong to a group, have snapshots, awaiting a transfer, or be disassociated from snapshots "+
			"after volume transfer."))
	}
	c.removeVolume(volume)
	return 202, nil
}

// deleteAttachment came with microversion 3.27. Only Nova may use it on a server that exists.
func (c *Cloud) deleteAttachment(r *request) (int, any) {
	if minor, _ := strconv.Atoi(strings.TrimPrefix(r.Header.Get("OpenStack-API-Version"), "volume 3.")); minor < 27 {
		panic(r.noSuchPath())
	}
	for _, volume := range c.volumes.where("_project", r.project.ID) {
		if !slices.ContainsFunc(volume.Objs("attachments"), func(a Object) bool { return a["attachment_id"] == r.PathValue("id") }) {
			continue
		}
		if server := volume.Str("_server"); c.servers.byID[server] != nil {
			panic(refuse(409, "Detach volume from instance %s using the Compute API", server))
		}
		detach(volume)
		return 200, Object{"attachments": []Object{}}
	}
	panic(refuse(404, "Volume attachment could not be found with filter: attachment_id = %s.", r.PathValue("id")))
}

func detach(volume Object) {
	maps.Copy(volume, Object{"status": "available", "attachments": []Object{}, "_server": ""})
}

func (c *Cloud) removeVolume(volume Object) {
	volume["status"] = "deleting"
	c.after(1, func() { c.volumes.remove(volume.ID()) })
}

func (c *Cloud) volumeUsage(project string) (volumes, gigabytes int) {
	for _, volume := range c.volumes.where("_project", project) {
		volumes, gigabytes = volumes+1, gigabytes+volume.Int("size")
	}
	return volumes, gigabytes
}

func (c *Cloud) volumeLimits(r *request) (int, any) {
	project, limits := c.quotas(r)
	volumes, gigabytes := c.volumeUsage(project)
	return 200, Object{"limits": Object{"rate": []Object{}, "absolute": Object{
		"maxTotalVolumes": limits["volumes"], "totalVolumesUsed": volumes,
		"maxTotalVolumeGigabytes": limits["gigabytes"], "totalGigabytesUsed": gigabytes,
	}}}
}
