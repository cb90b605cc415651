package harness

import (
	"net/http"
)

// This file does to volumes what users and operators do by hand.

// AddSnapshot snapshots a volume, even one that is in use. The volume cannot be deleted while it has one.
func (c *Client) AddSnapshot(volume string) Object {
	c.t.Helper()
	return c.addCopy(Snapshots, volume)
}

// AddBackup backs a volume up, even one that is in use.
func (c *Client) AddBackup(volume string) Object {
	c.t.Helper()
	return c.addCopy(Backups, volume)
}

func (c *Client) addCopy(kind Kind, volume string) Object {
	c.t.Helper()
	made := c.Create(kind, Object{"volume_id": volume, "force": true})
	c.settle(Volumes, Object{"id": volume})
	return c.available(kind, made)
}

func (c *Client) available(kind Kind, o Object) Object {
	c.t.Helper()
	if o.Str("status") != "available" {
		c.t.Fatalf("one of the %s is not available: %v", kind.Name, o)
	}
	return o
}

// RestoreBackup restores to a new volume and returns that. It has the original's name, description and metadata.
func (c *Client) RestoreBackup(backup string) Object {
	c.t.Helper()
	restore := c.Must(http.MethodPost, Backups.Path+"/"+backup+"/restore", Object{"restore": Object{}}).Obj("restore")
	volume := c.settle(Volumes, Object{"id": restore["volume_id"]})
	c.settle(Backups, Object{"id": backup})
	return c.available(Volumes, volume)
}

// CloneVolume makes a volume with the data of another, and with none of its metadata.
func (c *Client) CloneVolume(name, volume string) Object {
	c.t.Helper()
	return c.available(Volumes, c.Create(Volumes, Object{"name": name, "source_volid": volume}))
}

// CloneSnapshot makes a volume with the data of a snapshot.
func (c *Client) CloneSnapshot(name, snapshot string) Object {
	c.t.Helper()
	return c.available(Volumes, c.Create(Volumes, Object{"name": name, "snapshot_id": snapshot}))
}

// AttachVolume gives a server a further volume, which does not go with the server.
func (c *Client) AttachVolume(server, volume string) {
	c.t.Helper()
	c.Must(http.MethodPost, Servers.Path+"/"+server+"/os-volume_attachments", Object{"volumeAttachment": Object{"volumeId": volume}})
	c.Until("volume "+volume+" to be attached", func() bool { return c.Get(Volumes, volume).Str("status") == "in-use" })
}

// ReserveVolume leaves what a boot that broke off does: an attachment that the
// volume does not list. The server need not exist.
func (c *Client) ReserveVolume(volume, server string) (attachment Object) {
	c.t.Helper()
	return c.Create(Attachments, Object{"volume_uuid": volume, "instance_uuid": server})
}

// ResetVolume has an operator mark a volume as available and detached. Nova goes on listing it.
func (e *Env) ResetVolume(volume string) {
	e.t.Helper()
	reset := Object{"status": "available", "attach_status": "detached"}
	e.Admin.Must(http.MethodPost, Volumes.Path+"/"+volume+"/action", Object{"os-reset_status": reset})
}
