package scenario

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	. "berth/test/harness"
)

// everyKind has one host of each kind, and whether it has a floating IP.
var everyKind = map[string]bool{
	bastion1: true, "demo-etcd-1": false, master1: true, "demo-k8s-master-ne-1": true, "demo-k8s-master-nf-1": false,
	"demo-k8s-master-ne-nf-1": false, "demo-k8s-a": true, "demo-k8s-node-1": true, worker1: false, "demo-k8s-node-b": true,
}

func oneOfEveryKind() Input {
	return Cluster("number_of_bastions", 1, "number_of_etcd", 1, "number_of_k8s_masters", 1, "number_of_k8s_masters_no_etcd", 1,
		"number_of_k8s_masters_no_floating_ip", 1, "number_of_k8s_masters_no_floating_ip_no_etcd", 1, "number_of_k8s_nodes", 1,
		"number_of_k8s_nodes_no_floating_ip", 1, "k8s_masters", Object{"a": Object{"floating_ip": true, "etcd": false}},
		"k8s_nodes", Object{"b": Object{"floating_ip": true}})
}

const volumesAttached = "os-extended-volumes:volumes_attached"

// rootVolume returns nil for a server that boots from its flavor's disk.
func rootVolume(e *Env, server Object) Object {
	for _, attached := range server.Objs(volumesAttached) {
		return e.Get(Volumes, attached.ID())
	}
	return nil
}

// launched returns what Nova was asked to create. It holds what members cannot read back.
func launched(r *Result, host string) Object {
	for _, request := range r.Matching(Match(`POST .*/servers$`)) {
		var body Object
		if json.Unmarshal(request.Body, &body) == nil && body.Obj("server").Str("name") == host {
			return body.Obj("server")
		}
	}
	r.Require(false, "the creation of %s", host)
	return nil
}

func userData(r *Result, host string) string {
	text, err := base64.StdEncoding.DecodeString(launched(r, host).Str("user_data"))
	r.Require(err == nil, "user data in base64")
	return string(text)
}

func TestEveryKindOfHostIsCreatedFoundUnchangedAndDestroyed(t *testing.T) {
	t.Parallel()
	for disk, size := range map[string]int{"flavor's disk": 0, "root volume": 5} {
		t.Run(disk, func(t *testing.T) {
			e := anyCloud(t)
			in := oneOfEveryKind()
			for _, role := range list("bastion", "etcd", "master", "node") {
				in[role+"_root_volume_size_in_gb"] = size
			}
			built := converge(t, e, in)
			equal(t, "number of servers", len(e.List(Servers)), len(everyKind))
			for host, public := range everyKind {
				server, port := e.Named(Servers, host), e.Named(Ports, host)
				has(t, server, Object{"status": "ACTIVE", "id": port["device_id"]})
				equal(t, "root volume of "+host, rootVolume(e, server).Int("size"), size)
				equal(t, "address of "+host, len(e.List(FloatingIPs, "port_id", port.ID())) == 1, public)
			}
			equal(t, "etcd", group(t, built, "etcd"), list("demo-etcd-1", master1, "demo-k8s-master-nf-1"))
			destroy(t, e, nil)
		})
	}
}

func TestEachRoleGetsItsOwnMachineSettings(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster("number_of_bastions", 1, "number_of_etcd", 1, "number_of_k8s_masters", 2, "number_of_k8s_nodes_no_floating_ip", 2,
		"flavor_bastion", 1, "flavor_etcd", "m1.small", "flavor_k8s_node", "4", "image_master", "debian-12",
		"az_list", list("nova", "az2"), "az_list_node", list("az2", "nova"),
		"master_root_volume_size_in_gb", 20, "master_volume_type", "ssd", "node_root_volume_size_in_gb", 30))
	ubuntu, debian := e.Named(Images, "ubuntu-24.04").ID(), e.Named(Images, "debian-12").ID()
	type machine struct {
		flavor, zone, image, volumeType string
		volumeSize                      int
	}
	for host, want := range map[string]machine{
		bastion1:      {"m1.tiny", "nova", ubuntu, "", 0},
		"demo-etcd-1": {"m1.small", "nova", debian, "", 0},
		master1:       {"m1.medium", "nova", debian, "ssd", 20},
		master2:       {"m1.medium", "az2", debian, "ssd", 20},
		worker1:       {"m1.large", "az2", ubuntu, "Default", 30},
		worker2:       {"m1.large", "nova", ubuntu, "Default", 30},
	} {
		server := e.Named(Servers, host)
		volume := rootVolume(e, server)
		have := machine{
			server.Obj("flavor").Str("original_name"), server.Str("OS-EXT-AZ:availability_zone"),
			server.Obj("image").ID() + volume.Obj("volume_image_metadata").Str("image_id"), volume.Str("volume_type"), volume.Int("size"),
		}
		if host == bastion1 { // its zone is the cloud's choice
			have.zone = want.zone
		}
		equal(t, host, have, want)
	}
}

func TestImageIDsOutrankNames(t *testing.T) {
	e := simulated(t)
	workers, masters := e.AddImage("twin", nil).ID(), e.AddImage("twin", nil).ID()
	in := Cluster("image", "twin", "number_of_k8s_nodes_no_floating_ip", 1)
	e.Run(in).Refuses("image", workers, masters)
	converge(t, e, in.With("image_uuid", workers, "image_master", "debian-12", "image_master_uuid", masters))
	equal(t, "the master's image", e.Named(Servers, master1).Obj("image").ID(), masters)
	equal(t, "the worker's image", e.Named(Servers, worker1).Obj("image").ID(), workers)
}

func TestImageNamesAreOnlyText(t *testing.T) {
	e := anyCloud(t)
	for _, names := range [][2]string{{"ubuntu:24.04", "in:a, b & c (é)"}, {`the "golden" one`, `C:\images\`}} {
		masters, workers := e.AddImage(names[0], nil).ID(), e.AddImage(names[1], nil).ID()
		for _, alone := range names {
			e.Run(Cluster("image", alone, "_ansible_check_mode", true)).Succeeds()
		}
		converge(t, e, Cluster("image_master", names[0], "image", names[1], "number_of_k8s_nodes_no_floating_ip", 1))
		equal(t, "the master's image", e.Named(Servers, master1).Obj("image").ID(), masters)
		equal(t, "the worker's image", e.Named(Servers, worker1).Obj("image").ID(), workers)
		destroy(t, e, Census{})
	}
}

func TestHostsKeysOutrankItsRoles(t *testing.T) {
	e := simulated(t)
	debian, storage := e.Named(Images, "debian-12").ID(), e.AddNetwork("storage", "10.5.0.0/24")
	built := converge(t, e, Cluster("node_root_volume_size_in_gb", 30, "additional_server_groups", Object{"apart": Object{"policy": "soft-anti-affinity"}},
		"k8s_nodes", Object{
			"plain":  Object{},
			"local":  Object{"az": "az2", "flavor": "m1.tiny", "image_id": debian, "root_volume_size_in_gb": 0, "server_group": "apart"},
			"stored": Object{"root_volume_size_in_gb": 12, "volume_type": "ssd", "network_id": storage["network_id"]},
		}))
	local := e.Named(Servers, "demo-k8s-node-local")
	has(t, local, Object{"OS-EXT-AZ:availability_zone": "az2"})
	has(t, local.Obj("flavor"), Object{"original_name": "m1.tiny"})
	has(t, local.Obj("image"), Object{"id": debian})
	has(t, e.One(ServerGroups), Object{"members": list(local.ID()), "policies": list("soft-anti-affinity")})
	has(t, rootVolume(e, e.Named(Servers, "demo-k8s-node-plain")), Object{"size": 30})
	has(t, rootVolume(e, e.Named(Servers, "demo-k8s-node-stored")), Object{"size": 12, "volume_type": "ssd"})
	equal(t, "on the other network", strings.HasPrefix(built.Host("demo-k8s-node-stored").Str("ip"), "10.5.0."), true)
	destroy(t, e, Census{"networks": 1, "subnets": 1})
}

func TestServersGetTheKeyUserDataAndConfigDrive(t *testing.T) {
	e := simulated(t)
	const shared, own = "#cloud-config\nruncmd: ['echo {{ v1.region }}']\n", "#!/bin/sh\r\necho é\n"
	partition := Object{"volume_path": "/dev/vda", "partition_path": "/dev/vda2", "mount_path": "/data", "partition_start": "10GB", "partition_end": -1}
	in := Cluster("user_data", shared, "config_drive", true, "public_key_path", "~/.ssh/id_ed25519.pub", "k8s_nodes", Object{"own": Object{"user_data": own}})
	built := converge(t, e, in)
	equal(t, "the master's user data", userData(built, master1), shared)
	equal(t, "the worker's user data, with line ends that a shell takes", userData(built, "demo-k8s-node-own"), "#!/bin/sh\necho é\n")
	has(t, launched(built, master1), Object{"config_drive": true, "key_name": e.One(Keypairs).ID()})

	built = converge(t, e, Cluster("cluster_name", "other",
		"k8s_nodes", Object{"a": Object{"cloudinit": Object{"extra_partitions": []Object{partition}, "netplan_critical_dhcp_interface": "ens3"}}}))
	contains(t, "cloud-init", userData(built, "other-k8s-node-a"), "#cloud-config\n", "/dev/vda2", "/data", "10GB", "ens3")
}

func TestEachRoleHasItsServerGroup(t *testing.T) {
	e := simulated(t)
	built := converge(t, e, Cluster("number_of_k8s_masters", 2, "number_of_etcd", 1, "number_of_k8s_nodes_no_floating_ip", 2,
		"master_server_group_policy", "anti-affinity", "node_server_group_policy", "soft-anti-affinity", "etcd_server_group_policy", "soft-affinity"))
	want := map[string][]string{
		"anti-affinity":      {built.Host(master1).ID(), built.Host(master2).ID()},
		"soft-anti-affinity": {built.Host(worker1).ID(), built.Host(worker2).ID()},
		"soft-affinity":      {built.Host("demo-etcd-1").ID()},
	}
	groups := e.List(ServerGroups)
	equal(t, "number of groups", len(groups), len(want))
	for _, g := range groups {
		sameSet(t, g.Str("name"), g.Strs("members"), want[g.Strs("policies")[0]]...)
	}
	destroy(t, e, nil)
}

func TestEvenMasterWaitsOutsideEtcdUntilTheCountIsOdd(t *testing.T) {
	e := simulated(t)
	two := converge(t, e, Cluster("number_of_k8s_masters", 2)).Warns(master2, "etcd")
	equal(t, "etcd of two masters", group(t, two, "etcd"), list(master1))
	equal(t, "etcd of three", group(t, converge(t, e, Cluster("number_of_k8s_masters", 3)), "etcd"), list(master1, master2, master3))
	four := converge(t, e, Cluster("number_of_k8s_masters", 4)).Warns("demo-k8s-master-4", "etcd")
	equal(t, "etcd of four", group(t, four, "etcd"), list(master1, master2, master3))
}

func TestNewHostsGoLastAndMembersKeepTheirNames(t *testing.T) {
	e := simulated(t)
	masters := func(keys ...string) Input {
		described := Object{}
		for _, key := range keys {
			described[key] = Object{}
		}
		return Cluster("k8s_masters", described)
	}
	// want takes the masters' keys in order, each with its member name.
	want := func(r *Result, pairs ...string) {
		t.Helper()
		var hosts []string
		for pair := range slices.Chunk(pairs, 2) {
			hosts = append(hosts, "demo-k8s-"+pair[0])
			has(t, hostVars(r, "demo-k8s-"+pair[0]), Object{"etcd_member_name": pair[1]})
		}
		equal(t, "hosts", pluck(r.JSON.Objs("hosts"), "name"), hosts)
		equal(t, "kube_control_plane", group(t, r, "kube_control_plane"), hosts)
		equal(t, "etcd", group(t, r, "etcd"), hosts)
	}
	want(converge(t, e, masters("m")), "m", "etcd1")
	want(converge(t, e, masters("a", "b", "m")), "m", "etcd1", "a", "etcd2", "b", "etcd3")
	want(converge(t, e, masters("b", "m").With("remove_hosts", "demo-k8s-a")).Warns("etcd", "even"), "m", "etcd1", "b", "etcd3")
	want(converge(t, e, masters("b", "c", "m")), "m", "etcd1", "b", "etcd3", "c", "etcd4")

	e.Delete(Servers, e.Named(Servers, "demo-k8s-m").ID())
	recreated := converge(t, e, masters("b", "c", "m").With("replace_hosts", "demo-k8s-m"))
	for _, name := range list("kube_control_plane", "etcd") {
		equal(t, name+" after recreating the first", group(t, recreated, name), list("demo-k8s-b", "demo-k8s-c", "demo-k8s-m"))
	}
	e.Run(Cluster("k8s_masters", Object{"b": Object{"etcd": false}, "c": Object{}, "m": Object{}})).Refuses("demo-k8s-b", "etcd")
}

func TestRenamedServerIsStillItsHost(t *testing.T) {
	e := simulated(t)
	built := converge(t, e, Cluster())
	e.Must(http.MethodPut, Servers.Path+"/"+built.Host(master1).ID(), Object{"server": Object{"name": "do not touch"}})
	again := e.Run(Cluster()).Succeeds()
	wantServersLeftAlone(t, again)
	equal(t, "inventory", inventory(again), inventory(built))
	destroy(t, e, nil)
}
