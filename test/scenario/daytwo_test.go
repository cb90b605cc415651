package scenario

import (
	"crypto/ed25519"
	"net/http"
	"testing"

	. "berth/test/harness"

	"golang.org/x/crypto/ssh"
)

func withWorkers(n int, pairs ...any) Input {
	return Cluster("number_of_k8s_nodes_no_floating_ip", n).With(pairs...)
}

func TestAddingAWorkerTouchesNoExistingServer(t *testing.T) {
	e := simulated(t)
	converge(t, e, withWorkers(1))
	wantUntouched := e.Watch(Servers, e.List(Servers)...)
	grown := converge(t, e, withWorkers(2))
	wantUntouched()
	equal(t, "hosts", pluck(grown.JSON.Objs("hosts"), "name"), list(master1, worker1, worker2))

	// New user data is for new servers.
	grown = e.Run(withWorkers(3, "user_data", "#cloud-config\n")).Changes().Warns("drift", "user data", "openstack server delete")
	wantUntouched()
	equal(t, "servers created", len(grown.Matching(Match(`POST .*/servers$`))), 1)
}

func TestRemovingOneHostOfAMapLeavesTheOthers(t *testing.T) {
	e := simulated(t)
	host := Object{"floating_ip": true}
	in := balanced("k8s_masters", Object{"a": host, "b": host, "c": host}, "master_root_volume_size_in_gb", 10)
	built := converge(t, e, in)
	e.Run(in.With("remove_hosts", "demo-k8s-b")).Refuses("demo-k8s-b", "still describes")
	in = in.With("k8s_masters", Object{"a": host, "c": host})
	e.Run(in).Refuses("demo-k8s-b", "remove_hosts")
	e.Run(in.With("_ansible_check_mode", true)).Refuses("demo-k8s-b")

	shrunk := converge(t, e, in.With("remove_hosts", "demo-k8s-b"))
	wantOrder(t, shrunk, `^(PUT|DELETE) .*/members`, `DELETE .*/servers/`)
	equal(t, "hosts", shrunk.JSON.Objs("hosts"), []Object{built.Host("demo-k8s-a"), built.Host("demo-k8s-c")})
	wantMembers(t, e, "demo-k8s-a", "demo-k8s-c")
	census := e.Census()
	equal(t, "volumes, ports and addresses", []int{census["volumes"], census["ports"], census["floating_ips"]}, []int{2, 4, 3})
}

func TestWhatOnlyARemovedHostUsedGoesWithIt(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster())
	before := e.Picture()
	converge(t, e, Cluster("number_of_bastions", 1, "number_of_k8s_nodes", 1, "node_root_volume_size_in_gb", 10, "node_server_group_policy", "affinity"))
	converge(t, e, Cluster("remove_hosts", list(bastion1, "demo-k8s-node-1")))
	e.WantPicture(before)
}

func TestChangedOrRetiredImageIsDriftAndRebuildsNothing(t *testing.T) {
	e := anyCloud(t)
	original := e.AddImage("golden", nil)
	in := withWorkers(1, "image", "golden")
	built := converge(t, e, in)
	deletion := "openstack server delete " + built.Host(worker1).ID()

	e.Run(in.With("image", "debian-12")).ChangesNothing().Warns(worker1, "image", deletion).Warns(master1, "image")
	e.Run(in.With("flavor_k8s_master", "m1.large")).ChangesNothing().Warns(master1, "flavor", "openstack server resize --flavor 4 "+built.Host(master1).ID())
	e.Run(in.Without("image")).ChangesNothing()
	e.Delete(Images, original.ID())
	e.Run(in).ChangesNothing().Warns(master1, "golden")
	e.Run(in.With("number_of_k8s_nodes", 1)).Refuses("image", "golden")
	e.AddImage("golden", nil)
	e.Run(in).ChangesNothing().Warns(worker1, "image", deletion).Warns(master1, "image")
	e.Run(in.With("state", "absent", "image", "gone")).Changes()
	e.WantCensus(nil)
}

func TestOtherChangesThatNeedANewServerAreDrift(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster())
	for variable, value := range map[string]any{"az_list": "az2", "master_root_volume_size_in_gb": 20, "user_data": "#cloud-config\n", "master_server_group_policy": "affinity"} {
		wantServersLeftAlone(t, e.Run(Cluster(variable, value)).Succeeds().Warns("drift", master1))
	}
}

func TestDamageByHandIsPutBackWithTheSameAddresses(t *testing.T) {
	e := anyCloud(t)
	in := withWorkers(1)
	built := converge(t, e, in)
	picture := e.Picture()

	attach(e, built.Host(master1).Str("floating_ip"), nil)
	e.Must(http.MethodPut, Routers.Path+"/"+e.One(Routers).ID()+"/remove_router_interface", Object{"subnet_id": e.One(Subnets).ID()})
	e.Delete(Ports, e.Named(Ports, worker1).ID())
	e.Delete(Rules, e.One(Rules, "security_group_id", e.Named(SecurityGroups, "demo-k8s").ID(), "protocol", "tcp").ID())
	e.Update(Ports, e.Named(Ports, master1).ID(), Object{"security_groups": []string{}})
	e.Delete(SecurityGroups, e.Named(SecurityGroups, "demo-k8s-master").ID())
	e.Settle()
	repaired := converge(t, e, in)
	equal(t, "hosts", repaired.JSON["hosts"], built.JSON["hosts"])
	e.WantPicture(picture)

	e.Delete(Servers, built.Host(master1).ID())
	has(t, converge(t, e, in.With("replace_hosts", master1)).Host(master1), Object{"ip": built.Host(master1)["ip"], "floating_ip": built.Host(master1)["floating_ip"]})
}

func TestEachKindOfDamageIsPutBack(t *testing.T) {
	t.Parallel()
	unplug := func(e *Env) {
		for _, address := range addresses(e) {
			attach(e, address, nil)
		}
	}
	for name, damage := range map[string]func(*Env){
		"address released": func(e *Env) { e.Delete(FloatingIPs, e.List(FloatingIPs)[0].ID()) },
		"port deleted":     func(e *Env) { e.Delete(Ports, e.Named(Ports, master1).ID()) },
		"port disabled":    func(e *Env) { e.Update(Ports, e.Named(Ports, master1).ID(), Object{"admin_state_up": false}) },
		"port renamed":     func(e *Env) { e.Update(Ports, e.Named(Ports, master1).ID(), Object{"name": "eth0"}) },
		"port security off": func(e *Env) {
			e.Update(Ports, e.Named(Ports, master1).ID(), Object{"port_security_enabled": false, "security_groups": []string{}})
		},
		"group renamed": func(e *Env) {
			e.Update(SecurityGroups, e.Named(SecurityGroups, "demo-k8s").ID(), Object{"name": "old"})
		},
		"listener opened":   func(e *Env) { e.Update(Listeners, e.One(Listeners).ID(), Object{"allowed_cidrs": list("0.0.0.0/0")}) },
		"pool disconnected": func(e *Env) { e.Update(Listeners, e.One(Listeners).ID(), Object{"default_pool_id": nil}) },
		"gateway cleared": func(e *Env) {
			unplug(e)
			e.Update(Routers, e.One(Routers).ID(), Object{"external_gateway_info": Object{}})
		},
		"router deleted": func(e *Env) {
			unplug(e)
			e.Must(http.MethodPut, Routers.Path+"/"+e.One(Routers).ID()+"/remove_router_interface", Object{"subnet_id": e.One(Subnets).ID()})
			e.Delete(Routers, e.One(Routers).ID())
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := simulated(t)
			built := e.Run(balanced()).Changes()
			picture := e.Picture()
			damage(e)
			has(t, converge(t, e, balanced()).Host(master1), Object{"id": built.Host(master1).ID(), "ip": built.Host(master1)["ip"]})
			e.WantPicture(picture)
		})
	}
}

func TestRecreatedServerGetsAFreshRootVolume(t *testing.T) {
	e := simulated(t)
	in := withWorkers(1, "node_root_volume_size_in_gb", 10)
	converge(t, e, in)
	old := e.One(Volumes).ID()
	e.Delete(Servers, e.Named(Servers, worker1).ID())
	e.Settle()
	converge(t, e, in)
	equal(t, "the old volume is used again", e.One(Volumes).ID() == old, false)
}

func TestServerThatNeverBootedIsReplacedShowingNovasFault(t *testing.T) {
	e := simulated(t)
	in := withWorkers(2, "node_root_volume_size_in_gb", 10)
	e.Sim.FailBoot(worker1)
	e.Run(in).Fails(worker1, "hypervisor refused")
	wantUntouched := e.Watch(Servers, e.Named(Servers, master1), e.Named(Servers, worker2))
	equal(t, "workers meanwhile", group(t, e.Command("inventory", "--cluster-name", "demo", "--json").Succeeds(), "kube_node"), list(worker2))

	e.Sim.FailBoot("")
	converge(t, e, in).Warns(worker1, "hypervisor refused")
	has(t, e.Named(Servers, worker1), Object{"status": "ACTIVE"})
	equal(t, "volumes", len(e.List(Volumes)), 2)
	wantUntouched()
}

func TestServerThatHasRunIsNeverDeletedUnasked(t *testing.T) {
	e := simulated(t)
	built := converge(t, e, withWorkers(1))
	e.Sim.BreakServer(built.Host(master1).ID(), "hypervisor lost")
	e.Act(built.Host(worker1).ID(), "os-stop")
	e.Settle()
	e.Run(withWorkers(1)).ChangesNothing().Warns(master1, "hypervisor lost", "reboot --hard").Warns(worker1, "SHUTOFF")
	wantServersLeftAlone(t, e.Run(withWorkers(1, "k8s_allowed_remote_ips", "198.51.100.0/24", "ssh_user", "debian")).Changes())
	destroy(t, e, nil)
}

func TestGroupsPairsAndRoutesOfOthersStay(t *testing.T) {
	e := anyCloud(t)
	const pods, services, theirs = "10.233.64.0/18", "10.233.0.0/18", "10.0.0.250"
	pairs := func() []string { return pluck(e.Named(Ports, master1).Objs("allowed_address_pairs"), "ip_address") }
	converge(t, e, Cluster("k8s_allowed_address_pairs", list(pods)))
	port := e.Named(Ports, master1)
	monitoring := e.Create(SecurityGroups, Object{"name": "monitoring"})
	e.Update(Ports, port.ID(), Object{
		"security_groups":       append(port.Strs("security_groups"), monitoring.ID()),
		"allowed_address_pairs": append(port.Objs("allowed_address_pairs"), Object{"ip_address": theirs}),
	})
	routes := []Object{{"destination": "10.233.65.0/24", "nexthop": fixedIP(port)}}
	e.Update(Routers, e.One(Routers).ID(), Object{"routes": routes})
	e.Run(Cluster("k8s_allowed_address_pairs", list(pods))).ChangesNothing()
	sameSet(t, "pairs", pairs(), pods, theirs)

	converge(t, e, Cluster("k8s_allowed_address_pairs", list(services), "extra_sec_groups", true))
	sameSet(t, "pairs after a change", pairs(), services, theirs)
	sameSet(t, "groups", groupsOf(e, master1), "demo-k8s", "demo-k8s-master", "demo-k8s-master-custom", "monitoring")
	has(t, e.One(Routers), Object{"routes": routes})
	destroy(t, e, Census{"security_groups": 1})
}

func TestHostWhoseServerIsGoneIsRemovedWithoutBeingNamed(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster())
	before := e.Picture()
	e.Delete(Servers, converge(t, e, Cluster("number_of_k8s_nodes", 1, "node_root_volume_size_in_gb", 10)).Host("demo-k8s-node-1").ID())
	e.Settle()
	converge(t, e, Cluster())
	e.WantPicture(before)
}

func TestMisspelledNameInRemoveHostsDeletesNothing(t *testing.T) {
	e := simulated(t)
	converge(t, e, withWorkers(2))
	e.Run(withWorkers(1, "remove_hosts", "demo-k8s-node-2")).Refuses(worker2)
	e.Run(withWorkers(0, "remove_hosts", worker2)).Refuses(worker1)
	stranger := e.AddServer("database", strangersPort(e))
	e.Run(withWorkers(2, "remove_hosts", list("database", stranger.ID()))).WritesNothing()
}

func TestNewKeyIsForNewServers(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster())
	public, _, _ := ed25519.GenerateKey(nil)
	key, _ := ssh.NewPublicKey(public)
	path := e.WriteFile("colleague.pub", string(ssh.MarshalAuthorizedKey(key)))
	e.Run(Cluster("public_key_path", path)).ChangesNothing()
	converge(t, e, withWorkers(1, "public_key_path", path, "ssh_public_keys", list(ownKey(e))))
	has(t, e.Get(Keypairs, e.Named(Servers, worker1).Str("key_name")), Object{"fingerprint": ssh.FingerprintLegacyMD5(key)})
	destroy(t, e, nil)
}

func TestSecondInterfaceOfAServerIsTheUsers(t *testing.T) {
	e := simulated(t)
	built := converge(t, e, Cluster())
	storage := e.AddPort("storage", e.AddNetwork("storage", "10.5.0.0/24"))
	e.Must(http.MethodPost, Servers.Path+"/"+built.Host(master1).ID()+"/os-interface", Object{"interfaceAttachment": Object{"port_id": storage.ID()}})
	wantUntouched := e.Watch(Ports, storage)
	equal(t, "inventory", inventory(converge(t, e, Cluster())), inventory(built))
	wantUntouched()
	destroy(t, e, Census{"networks": 1, "subnets": 1, "ports": 1})
}

func TestClusterWithDotsInItsNameLivesAndGoes(t *testing.T) {
	e := simulated(t)
	in := balanced("cluster_name", "prod.example.org", "master_server_group_policy", "affinity", "network_dns_domain", "example.org.")
	converge(t, e, in)
	e.Run(in.With("state", "absent")).Changes()
	e.WantCensus(nil)
}
