package simcloud

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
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
		"GET /volumes/{id}": func(r *request) (int, any) {
			return 200, Object{"volume": c.findVolume(r, r.PathValue("id")).public()}
		},
		"PUT /volumes/{id}":         c.updateVolume,
		"DELETE /volumes/{id}":      c.deleteVolume,
		"POST /volumes/{id}/action": c.resetVolume,
		"POST /volumes/{id}/metadata": func(r *request) (int, any) {
			given := r.wrapped("metadata")
			checkMetadata(given)
			metadata := c.findVolume(r, r.PathValue("id")).Obj("metadata")
			maps.Copy(metadata, given)
			return 200, Object{"metadata": metadata}
		},
		"GET /attachments":         withAttachmentsAPI(c.listAttachments),
		"GET /attachments/detail":  withAttachmentsAPI(c.listAttachments),
		"POST /attachments":        withAttachmentsAPI(c.createAttachment),
		"DELETE /attachments/{id}": withAttachmentsAPI(c.deleteAttachment),
		"GET /snapshots":           c.listSnapshots,
		"GET /snapshots/detail":    c.listSnapshots,
		"POST /snapshots": func(r *request) (int, any) {
			return 202, Object{"snapshot": c.addCopy(r, &c.snapshots, r.wrapped("snapshot")).public()}
		},
		"GET /snapshots/{id}": func(r *request) (int, any) {
			return 200, Object{"snapshot": c.findSnapshot(r, r.PathValue("id")).public()}
		},
		"DELETE /snapshots/{id}": func(r *request) (int, any) { return c.removeCopy(&c.snapshots, c.findSnapshot(r, r.PathValue("id"))) },
		"GET /backups/detail": func(r *request) (int, any) {
			page, next := r.cinderPage(&c.backups, "volume_id", "name", "status")
			return 200, r.listing("backups", publicAll(page), next)
		},
		"POST /backups": func(r *request) (int, any) {
			return 202, Object{"backup": c.addCopy(r, &c.backups, r.wrapped("backup")).public("id", "name")}
		},
		"GET /backups/{id}": func(r *request) (int, any) {
			return 200, Object{"backup": c.findBackup(r, r.PathValue("id")).public()}
		},
		"DELETE /backups/{id}":        func(r *request) (int, any) { return c.removeCopy(&c.backups, c.findBackup(r, r.PathValue("id"))) },
		"POST /backups/{id}/restore":  c.restoreBackup,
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

func (r *request) ownsInCinder(o Object) bool { return r.admin || o.Str("_project") == r.project.ID }

func (r *request) findInCinder(t *table, title, id string) Object {
	o := t.byID[id]
	if o == nil || !r.ownsInCinder(o) {
		panic(refuse(404, "%s %s could not be found.", title, id))
	}
	return o
}

func (c *Cloud) findVolume(r *request, id string) Object {
	return r.findInCinder(&c.volumes, "Volume", id)
}

// cinderPage returns a page of the project's rows, newest first, that pass those of the filters that the request uses.
func (r *request) cinderPage(t *table, filters ...string) (page []Object, next url.Values) {
	rows := t.where("_project", r.project.ID)
	slices.Reverse(rows)
	rows = r.afterMarker(rows)
	for _, key := range filter(filters, r.query.Has) {
		rows = filter(rows, func(row Object) bool { return row.Str(key) == r.query.Get(key) })
	}
	return r.page(rows)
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
	image, source := c.visibleImage(r, given.Str("imageRef")), c.cloneSource(r, given)
	size := cmp.Or(given.Int("size"), source.Int("size"))
	typeName := cmp.Or(given.Str("volume_type"), source.Str("volume_type"), "__DEFAULT__")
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
		"snapshot_id": given["snapshot_id"], "source_volid": given["source_volid"], "multiattach": false,
		"created_at": c.now().Format(microTime), "updated_at": nil, "user_id": r.project.UserID, "_project": r.project.ID,
	})
	maps.Copy(volume.Obj("metadata"), given.Obj("metadata"))
	c.after(1, func() {
		if volume["status"] == "creating" {
			volume["status"] = "available"
		}
		maps.Copy(volume, source.public("bootable", "volume_image_metadata"))
		if image != nil {
			volume["bootable"], volume["volume_image_metadata"] = "true", Object{"image_id": image.ID(), "image_name": image["name"]}
		}
	})
	return volume
}

// updateVolume replaces the metadata whole, if it is given any.
func (c *Cloud) updateVolume(r *request) (int, any) {
	changes := r.wrapped("volume")
	checkSchema("volume", changes, "name", "description", "metadata")
	checkMetadata(changes.Obj("metadata"))
	volume := c.findVolume(r, r.PathValue("id"))
	maps.Copy(volume, changes)
	volume["updated_at"] = c.now().Format(microTime)
	return 200, Object{"volume": volume.public()}
}

func (c *Cloud) deleteVolume(r *request) (int, any) {
	volume := c.findVolume(r, r.PathValue("id"))
	if !c.isDeletable(volume) {
		panic(refuse(400, "Invalid volume: Volume status must be available or error or error_restoring or error_extending or error_managing "+
			"and must not be migrating, attached, belong to a group, have snapshots, awaiting a transfer, or be disassociated from snapshots "+
			"after volume transfer."))
	}
	c.removeVolume(volume)
	return 202, nil
}

func (c *Cloud) isDeletable(volume Object) bool {
	idle := volume["status"] == "available" || volume["status"] == "error"
	return idle && len(c.snapshots.where("volume_id", volume.ID())) == 0
}

func (c *Cloud) removeVolume(volume Object) {
	volume["status"] = "deleting"
	c.after(1, func() {
		for _, attachment := range c.attachments.where("volume_id", volume.ID()) {
			c.attachments.remove(attachment.ID())
		}
		c.volumes.remove(volume.ID())
	})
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
