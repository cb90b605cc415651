package simcloud

import (
	"cmp"
	"maps"
)

// This file holds Cinder's copies of a volume: snapshots and backups.

func (c *Cloud) listSnapshots(r *request) (int, any) {
	page, next := r.cinderPage(&c.snapshots, "volume_id", "name", "status")
	return 200, r.listing("snapshots", publicAll(page), next)
}

func (c *Cloud) findSnapshot(r *request, id string) Object {
	return r.findInCinder(&c.snapshots, "Snapshot", id)
}

func (c *Cloud) findBackup(r *request, id string) Object {
	return r.findInCinder(&c.backups, "Backup", id)
}

// addCopy stores a snapshot or a backup, which remembers the volume as it is now.
func (c *Cloud) addCopy(r *request, copies *table, given Object) Object {
	volume := c.findVolume(r, given.Str("volume_id"))
	forced := volume["status"] == "in-use" && given.Bool("force")
	if volume["status"] != "available" && !forced {
		panic(refuse(400, "Invalid volume: Volume %s status must be available, but current status is: %s.", volume.ID(), volume["status"]))
	}
	source := maps.Clone(volume)
	source["metadata"] = maps.Clone(volume.Obj("metadata"))
	made := copies.add(Object{
		"id": newID(), "name": given["name"], "description": given["description"], "volume_id": volume.ID(), "size": volume["size"],
		"status": "creating", "metadata": Object{}, "created_at": c.now().Format(microTime), "updated_at": nil,
		"_project": volume["_project"], "_source": source,
	})
	c.after(1, func() { made["status"] = "available" })
	return made
}

func (c *Cloud) removeCopy(copies *table, unwanted Object) (int, any) {
	unwanted["status"] = "deleting"
	c.after(1, func() { copies.remove(unwanted.ID()) })
	return 202, nil
}

// restoreBackup makes a new volume, and then gives it what the backup remembers of the old one.
func (c *Cloud) restoreBackup(r *request) (int, any) {
	given := r.wrapped("restore")
	checkSchema("restore", given, "name")
	backup := c.findBackup(r, r.PathValue("id"))
	if backup["status"] != "available" {
		panic(refuse(400, "Invalid backup: Backup status must be available"))
	}
	source := backup.Obj("_source")
	volume := c.addVolume(r, Object{
		"size": backup["size"], "name": cmp.Or(given.Str("name"), "restore_backup_"+backup.ID()),
		"description": "auto-created_from_restore_from_backup",
	})
	volume["status"] = "restoring-backup"
	c.after(1, func() {
		if given.Str("name") == "" && source.Str("name") != "" {
			maps.Copy(volume, source.public("name", "description"))
		}
		maps.Copy(volume, source.public("bootable", "volume_image_metadata"))
		maps.Copy(volume.Obj("metadata"), source.Obj("metadata"))
		volume.Obj("metadata")["src_backup_id"] = backup.ID()
		volume["status"] = "available"
	})
	return 202, Object{"restore": Object{"backup_id": backup.ID(), "volume_id": volume.ID(), "volume_name": volume["name"]}}
}

// cloneSource returns the volume whose data a new one starts with, or nil.
func (c *Cloud) cloneSource(r *request, given Object) Object {
	if id := given.Str("snapshot_id"); id != "" {
		return c.findSnapshot(r, id).Obj("_source")
	}
	if id := given.Str("source_volid"); id != "" {
		return c.findVolume(r, id)
	}
	return nil
}
