package simcloud

import (
	"maps"
	"strconv"
	"strings"
)

// This file holds the two records of which server has which volume: Cinder's
// attachments, and Nova's list on the server. Either can outlive the other.

const volumesAttached = "os-extended-volumes:volumes_attached"

// withAttachmentsAPI hides a handler from callers below microversion 3.27, which brought attachments.
func withAttachmentsAPI(h handler) handler {
	return func(r *request) (int, any) {
		minor, _ := strconv.Atoi(strings.TrimPrefix(r.Header.Get("OpenStack-API-Version"), "volume 3."))
		if minor < 27 {
			panic(r.noSuchPath())
		}
		return h(r)
	}
}

func (c *Cloud) listAttachments(r *request) (int, any) {
	page, next := r.cinderPage(&c.attachments, "volume_id", "status")
	return 200, r.listing("attachments", publicAll(page), next)
}

func (c *Cloud) createAttachment(r *request) (int, any) {
	given := r.wrapped("attachment")
	volume := c.findVolume(r, given.Str("volume_uuid"))
	checkReservable(volume)
	return 200, Object{"attachment": c.reserve(volume, given.Str("instance_uuid")).public()}
}

// deleteAttachment refuses only an attachment that is connected, and that Nova still knows.
func (c *Cloud) deleteAttachment(r *request) (int, any) {
	id := r.PathValue("id")
	attachment := c.attachments.byID[id]
	if attachment == nil || !r.ownsInCinder(attachment) {
		panic(refuse(404, "Volume attachment could not be found with filter: attachment_id = %s.", id))
	}
	server := c.servers.byID[attachment.Str("instance")]
	knownToNova := server.Obj("_attachments").Str(attachment.Str("volume_id")) == id
	if knownToNova && isConnected(attachment) {
		panic(refuse(409, "Detach volume from instance %s using the Compute API", server.ID()))
	}
	c.removeAttachment(attachment)
	return 200, Object{"attachments": []Object{}}
}

func isConnected(attachment Object) bool { return attachment["status"] == "attached" }

func checkReservable(volume Object) {
	if volume.Str("status") != "available" {
		panic(refuse(400, "Invalid volume: Volume %s status must be available or downloading to reserve, but the current status is %s.",
			volume.ID(), volume["status"]))
	}
}

func (c *Cloud) reserve(volume Object, server string) Object {
	attachment := c.attachments.add(Object{
		"id": newID(), "status": "reserved", "instance": server, "volume_id": volume.ID(), "_project": volume["_project"],
	})
	c.reflectAttachments(volume)
	return attachment
}

func (c *Cloud) removeAttachment(attachment Object) {
	c.attachments.remove(attachment.ID())
	c.reflectAttachments(c.volumes.byID[attachment.Str("volume_id")])
}

// reflectAttachments sets a volume's status and its own list, which leaves out reserved attachments.
func (c *Cloud) reflectAttachments(volume Object) {
	all := c.attachments.where("volume_id", volume.ID())
	shown := []Object{}
	for _, attachment := range filter(all, isConnected) {
		shown = append(shown, Object{
			"id": volume.ID(), "volume_id": volume.ID(), "attachment_id": attachment.ID(),
			"server_id": attachment["instance"], "device": attachment["_device"],
		})
	}
	volume["attachments"] = shown
	switch {
	case len(shown) > 0:
		volume["status"] = "in-use"
	case len(all) > 0:
		volume["status"] = "reserved"
	default:
		volume["status"] = "available"
	}
}

// resetVolume is an operator's change to Cinder's database, of which Nova learns nothing.
func (c *Cloud) resetVolume(r *request) (int, any) {
	reset := r.wrapped("os-reset_status")
	volume := c.findVolume(r, r.PathValue("id"))
	if !r.admin {
		panic(refuse(403, "Policy doesn't allow volume_extension:volume_admin_actions:reset_status to be performed."))
	}
	if reset.Str("attach_status") == "detached" {
		for _, attachment := range c.attachments.where("volume_id", volume.ID()) {
			c.removeAttachment(attachment)
		}
	}
	maps.Copy(volume, reset.public("status"))
	return 202, nil
}

// attachVolume is Nova's call for giving a server a further volume.
func (c *Cloud) attachVolume(r *request) (int, any) {
	given := r.wrapped("volumeAttachment")
	server := c.findServerTo(r, "attach_volume", "active", "paused", "stopped", "resized")
	volume := c.findVolume(r, given.Str("volumeId"))
	checkReservable(volume)
	c.mapVolume(server, volume, false)
	c.after(1, func() { c.connectVolumes(server) })
	return 200, Object{"volumeAttachment": Object{"id": volume.ID(), "volumeId": volume.ID(), "serverId": server.ID()}}
}

// mapVolume enters a volume in Nova's list, and reserves it in Cinder.
func (c *Cloud) mapVolume(server, volume Object, goesWithServer bool) {
	server[volumesAttached] = append(server.Objs(volumesAttached), Object{"id": volume.ID(), "delete_on_termination": goesWithServer})
	server.Obj("_attachments")[volume.ID()] = c.reserve(volume, server.ID()).ID()
}

// attachmentOf returns the attachment that Nova made for the server's volume, or nil if Cinder has lost it.
func (c *Cloud) attachmentOf(server Object, volume string) Object {
	return c.attachments.byID[server.Obj("_attachments").Str(volume)]
}

func (c *Cloud) connectVolumes(server Object) {
	first := 'a'
	if server["image"] != "" {
		first = 'b'
	}
	for i, mapping := range server.Objs(volumesAttached) {
		if attachment := c.attachmentOf(server, mapping.ID()); attachment != nil {
			attachment["status"] = "attached"
			attachment["_device"] = "/dev/sd" + string(first+rune(i))
			c.reflectAttachments(c.volumes.byID[mapping.ID()])
		}
	}
}

// disconnectVolumes leaves the volumes of a server that is shelved only reserved.
func (c *Cloud) disconnectVolumes(server Object) {
	for _, mapping := range server.Objs(volumesAttached) {
		if attachment := c.attachmentOf(server, mapping.ID()); attachment != nil {
			attachment["status"] = "reserved"
			c.reflectAttachments(c.volumes.byID[mapping.ID()])
		}
	}
}

// releaseVolumes is Nova's cleanup after a server. Where Cinder refuses, Nova only logs it.
func (c *Cloud) releaseVolumes(server Object) {
	for _, mapping := range server.Objs(volumesAttached) {
		attachment := c.attachmentOf(server, mapping.ID())
		goesStale := c.profile.StaleAttachments && isConnected(attachment)
		if attachment != nil && !goesStale {
			c.removeAttachment(attachment)
		}
		volume := c.volumes.byID[mapping.ID()]
		if mapping.Bool("delete_on_termination") && c.isDeletable(volume) {
			c.removeVolume(volume)
		}
	}
}
