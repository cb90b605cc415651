package harness

import (
	"net/http"
	"testing"
)

const volumesAttached = "os-extended-volumes:volumes_attached"

// bootFromVolume returns a running server and its root volume, which is to go with it.
func bootFromVolume(e *Env) (server, volume string) {
	volume = e.Create(Volumes, Object{
		"name": "root", "description": "a root disk", "metadata": Object{"host": "a"}, "size": 10, "imageRef": e.Named(Images, "debian-12").ID(),
	}).ID()
	port := e.AddPort("first", e.AddNetwork("net", "10.0.0.0/24"))
	server = e.Create(Servers, Object{
		"name": "a", "flavorRef": "1", "networks": []Object{{"port": port.ID()}},
		"block_device_mapping_v2": []Object{{
			"uuid": volume, "source_type": "volume", "destination_type": "volume", "boot_index": 0, "delete_on_termination": true,
		}},
	}).ID()
	return server, volume
}

func TestVolumeUpdates(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	id := e.Create(Volumes, Object{"size": 1, "metadata": Object{"a": "1"}}).ID()
	e.Update(Volumes, id, Object{"description": "new", "metadata": Object{"b": "2"}})
	e.Must(http.MethodPost, Volumes.Path+"/"+id+"/metadata", Object{"metadata": Object{"c": "3"}})
	volume := e.Update(Volumes, id, Object{"name": "renamed"})
	want(t, "description", volume["description"], "new")
	want(t, "metadata", volume.Obj("metadata"), Object{"b": "2", "c": "3"})
}

func TestCopiesOfAVolume(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	server, volume := bootFromVolume(e)
	backup := e.AddBackup(volume)
	restored := e.RestoreBackup(backup.ID())
	want(t, "restored name", restored["name"], "root")
	want(t, "restored description", restored["description"], "a root disk")
	want(t, "restored metadata", restored.Obj("metadata"), Object{"host": "a", "src_backup_id": backup.ID()})
	want(t, "restored bootable", restored["bootable"], "true")
	want(t, "restored source", restored["source_volid"], nil)

	snapshot := e.AddSnapshot(volume)
	clone, fromSnapshot := e.CloneVolume("clone", volume), e.CloneSnapshot("from snapshot", snapshot.ID())
	want(t, "source of the clone", clone["source_volid"], volume)
	want(t, "source of the other", fromSnapshot["snapshot_id"], snapshot.ID())
	for _, made := range []Object{clone, fromSnapshot} {
		want(t, "metadata", made.Obj("metadata"), Object{})
		want(t, "bootable", made["bootable"], "true")
		want(t, "size", made.Int("size"), 10)
	}
	for _, path := range []string{Snapshots.Path, Snapshots.Path + "/detail"} {
		want(t, "its snapshots", pluck(e.Must(http.MethodGet, path+"?volume_id="+volume, nil).Objs("snapshots"), "id"), snapshot.ID())
		want(t, "the clone's", pluck(e.Must(http.MethodGet, path+"?volume_id="+clone.ID(), nil).Objs("snapshots"), "id"), "")
	}

	// The lab's Nova cannot detach a volume. After a reset, only the snapshot is in its way.
	e.ResetVolume(volume)
	e.Delete(Servers, server)
	want(t, "status without its server", e.Get(Volumes, volume)["status"], "available")
	wantRefusals(t, e, []refusal{{"volume with a snapshot", "DELETE", Volumes.deletion(volume), nil, 400, "badRequest"}})
	e.Delete(Snapshots, snapshot.ID())
	e.Delete(Volumes, volume)
}

func TestNovaListsAVolumeThatCinderHasReset(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	server, volume := bootFromVolume(e)
	e.Update(Volumes, volume, Object{"metadata": Object{"in use": "and changed"}})
	e.ResetVolume(volume)
	want(t, "status", e.Get(Volumes, volume)["status"], "available")
	want(t, "the volume's attachments", len(e.Get(Volumes, volume).Objs("attachments")), 0)
	want(t, "Cinder's attachments", len(e.List(Attachments)), 0)
	want(t, "Nova's list", e.Get(Servers, server).Objs(volumesAttached), []Object{{"id": volume, "delete_on_termination": true}})
	e.Act(server, "forceDelete")
	e.Until("Nova to delete the volume", func() bool { return e.Get(Volumes, volume) == nil })
}

func TestReservedAttachment(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	volume := e.Create(Volumes, Object{"size": 1}).ID()
	e.ReserveVolume(volume, noSuchID)
	want(t, "status", e.Get(Volumes, volume)["status"], "reserved")
	want(t, "the volume's attachments", len(e.Get(Volumes, volume).Objs("attachments")), 0)
	listed := e.Must(http.MethodGet, Attachments.Path+"?volume_id="+volume, nil).Objs("attachments")
	want(t, "its status", pluck(listed, "status"), "reserved")
	want(t, "its server", pluck(listed, "instance"), noSuchID)
	wantRefusals(t, e, []refusal{{"reserved volume", "DELETE", Volumes.deletion(volume), nil, 400, "badRequest"}})
	e.Must(http.MethodDelete, Attachments.deletion(listed[0].ID()), nil)
	e.Delete(Volumes, volume)
}

func TestAttachingByHand(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	subnet := e.AddNetwork("net", "10.0.0.0/24")
	e.AddRouter("router", subnet)
	first, second := e.AddPort("first", subnet), e.AddPort("second", e.AddNetwork("storage", "10.1.0.0/24"))
	floating := e.Create(FloatingIPs, Object{"floating_network_id": e.PublicNetwork(), "port_id": first.ID()})
	server, volume := e.AddServer("a", first).ID(), e.Create(Volumes, Object{"size": 1}).ID()
	e.AttachPort(server, second.ID())
	e.AttachVolume(server, volume)

	now := e.Get(Servers, server)
	entry := func(kind string, address any, port Object) Object {
		return Object{"version": 4.0, "addr": address, "OS-EXT-IPS:type": kind, "OS-EXT-IPS-MAC:mac_addr": port["mac_address"]}
	}
	fixed := func(port Object) Object { return entry("fixed", port.Objs("fixed_ips")[0]["ip_address"], port) }
	want(t, "first port", now.Obj("addresses").Objs("net"), []Object{fixed(first), entry("floating", floating["floating_ip_address"], first)})
	want(t, "second port", now.Obj("addresses").Objs("storage"), []Object{fixed(second)})
	want(t, "Nova's list", now.Objs(volumesAttached), []Object{{"id": volume, "delete_on_termination": false}})
	want(t, "Cinder's list", pluck(e.Get(Volumes, volume).Objs("attachments"), "server_id"), server)

	e.Delete(Ports, first.ID())
	e.Until("Nova to forget the port", func() bool { return e.Get(Servers, server).Obj("addresses")["net"] == nil })
	e.Delete(Servers, server)
	want(t, "the second port's device", e.Get(Ports, second.ID())["device_id"], "")
}

func TestLockedServer(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	subnet := e.AddNetwork("net", "10.0.0.0/24")
	server := e.AddServer("a", e.AddPort("first", subnet)).ID()
	port, volume := e.AddPort("second", subnet).ID(), e.Create(Volumes, Object{"size": 1}).ID()
	e.Act(server, "lock")
	want(t, "locked", e.Named(Servers, "a")["locked"], true)
	path, metadata := Servers.Path+"/"+server, Object{"metadata": Object{"a": "b"}}
	wantRefusals(t, e, []refusal{
		{"merge metadata", "POST", path + "/metadata", metadata, 409, "conflictingRequest"},
		{"replace metadata", "PUT", path + "/metadata", metadata, 409, "conflictingRequest"},
		{"attach a port", "POST", path + "/os-interface", Object{"interfaceAttachment": Object{"port_id": port}}, 409, "conflictingRequest"},
		{"attach a volume", "POST", path + "/os-volume_attachments", Object{"volumeAttachment": Object{"volumeId": volume}}, 409, "conflictingRequest"},
		{"stop", "POST", path + "/action", Object{"os-stop": nil}, 409, "conflictingRequest"},
		{"resize", "POST", path + "/action", Object{"resize": Object{"flavorRef": "2"}}, 409, "conflictingRequest"},
		{"force a delete", "POST", path + "/action", Object{"forceDelete": nil}, 409, "conflictingRequest"},
	})
	e.Update(Servers, server, Object{"name": "renamed"})
}

func TestServerActions(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	port := e.AddPort("port", e.AddNetwork("net", "10.0.0.0/24"))
	server := e.AddServer("a", port).ID()
	for _, step := range []struct {
		action, status, back string
		metadataGives        int
	}{
		{"os-stop", "SHUTOFF", "os-start", 200},
		{"pause", "PAUSED", "unpause", 200},
		{"suspend", "SUSPENDED", "resume", 200},
		{"shelve", "SHELVED_OFFLOADED", "unshelve", 409},
		{"resize", "VERIFY_RESIZE", "confirmResize", 409},
	} {
		if step.action == "resize" {
			e.Resize(server, "2")
		} else {
			e.Act(server, step.action)
		}
		want(t, "after "+step.action, e.Named(Servers, "a")["status"], step.status)
		want(t, "the port after "+step.action, e.Get(Ports, port.ID())["device_id"], server)
		reply := e.Do(http.MethodPost, Servers.Path+"/"+server+"/metadata", Object{"metadata": Object{"a": "b"}})
		want(t, "metadata after "+step.action, reply.Status, step.metadataGives)
		e.Act(server, step.back)
		want(t, "after "+step.back, e.Get(Servers, server)["status"], "ACTIVE")
	}
	want(t, "flavor", e.Get(Servers, server).Obj("flavor")["original_name"], "m1.small")
}

func TestKeypairsAndServerGroups(t *testing.T) {
	t.Parallel()
	e := AnyCloud(t)
	_, public := sshKey()
	e.Create(Keypairs, Object{"name": "key", "public_key": public})
	want(t, "listed key", e.One(Keypairs)["public_key"], public)
	group := e.Create(ServerGroups, Object{"name": "group", "policies": []string{"anti-affinity"}})
	want(t, "group by its ID", e.Get(ServerGroups, group.ID())["name"], "group")
}
