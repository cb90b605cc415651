package scenario

import (
	"fmt"
	"net/http"
	"testing"

	. "berth/test/harness"
)

func adopt(e *Env, file string) *Result { return e.Command("adopt", "-f", file, "--yes", "--json") }

func apply(e *Env, file string) *Result { return e.Command("apply", "-f", file, "--yes", "--json") }

// takeOver adopts, and wants the next run to replace no server and the one after to change nothing. It returns the next run.
func takeOver(t *testing.T, e *Env, file string) *Result {
	t.Helper()
	adopt(e, file).Succeeds()
	next := apply(e, file).Succeeds()
	wantServersLeftAlone(t, next)
	apply(e, file).ChangesNothing()
	return next
}

// oneMaster finishes the smallest cluster, and returns the path of its variables.
func (tf *terraform) oneMaster(lines ...string) string {
	tf.addMaster(master1, tf.AllocateIPs(1)[0])
	return tf.convert(append(lines, "number_of_k8s_masters = 1")...)
}

func TestTerraformsClusterIsAdoptedGrownAndDestroyed(t *testing.T) {
	e := anyCloud(t)
	tf, supplied := newTerraform(e, nil), e.AllocateIPs(3)
	tf.addWorker(worker1)
	tf.addMaster(master2, supplied[1])
	tf.addMaster(master3, supplied[2])
	tf.addMaster(master1, supplied[0])
	tf.addLoadBalancer()
	withWorkers := func(n int) string {
		return tf.convert("number_of_k8s_masters = 3", fmt.Sprint("number_of_k8s_nodes_no_floating_ip = ", n), lb+"enabled = true",
			fmt.Sprintf("k8s_master_fips = [%q, %q, %q]", supplied[0], supplied[1], supplied[2]))
	}
	file := withWorkers(1)
	servers, api, wantAddressesUntouched := pluck(e.List(Servers), "id"), e.One(LoadBalancers), e.Watch(FloatingIPs, e.List(FloatingIPs)...)

	apply(e, file).Refuses("berth adopt")
	contains(t, "the question", e.Command("adopt", "-f", file).Refuses("--yes").Message(), master1, balancer)
	contains(t, "the ending", e.Command("adopt", "-f", file, "--yes").Succeeds().Stdout, "terraform.tfstate")
	adopt(e, file).ChangesNothing()

	next := takeOver(t, e, file)
	equal(t, "drift", next.JSON["drift"], nil)
	wantMembers(t, e, master1, master2, master3)
	sameSet(t, "servers", pluck(e.List(Servers), "id"), servers...)
	has(t, e.One(LoadBalancers), Object{"id": api.ID(), "listeners": api["listeners"], "pools": api["pools"]})
	equal(t, "etcd", group(t, next, "etcd"), list(master1, master2, master3))
	has(t, hostVars(next, master3), Object{"etcd_member_name": "etcd3"})
	wantAddressesUntouched()

	grown := apply(e, withWorkers(2)).Changes()
	equal(t, "workers", group(t, grown, "kube_node"), list(worker1, worker2))
	destroy(t, e, Census{"floating_ips": 4, "keypairs": 1})
	has(t, e.One(Keypairs), Object{"name": "kubernetes-demo"})
}

func TestAdoptionKilledAtAnyWriteIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	build := func(e *Env) string {
		tf := newTerraform(e, nil)
		tf.addWorker(worker1)
		tf.addLoadBalancer()
		return tf.oneMaster("number_of_k8s_nodes_no_floating_ip = 1", lb+"enabled = true")
	}
	whole := Simulated(t)
	writes := len(adopt(whole, build(whole)).Changes().Writes())
	whole.Settle()
	want := whole.Picture()
	for n := 1; n < writes; n++ {
		t.Run(fmt.Sprint("write ", n), func(t *testing.T) {
			e := simulated(t)
			file := build(e)
			e.Once(Request.IsWrite, n, e.KillAfter)
			killed := adopt(e, file)
			killed.Require(killed.Killed(), "a kill")
			e.ExpireLock()

			// An ordinary run must never take a half-marked cluster for one that lacks its other half.
			if planned := e.Command("plan", "-f", file, "--json"); planned.Exit != 0 {
				planned.Refuses("berth adopt")
			} else {
				has(t, e.Named(Servers, master1).Obj("metadata"), Object{"berth": "berth/v1 cluster=demo"})
				has(t, e.Named(Servers, worker1).Obj("metadata"), Object{"berth": "berth/v1 cluster=demo"})
			}
			adopt(e, file).Succeeds()
			e.Settle()
			e.WantPicture(want)
		})
	}
}

func TestAdoptionBorrowsANetworkThatOthersUse(t *testing.T) {
	e := simulated(t)
	tf := newTerraform(e, nil)
	e.AddServer("database", e.AddPort("database", tf.subnet))
	file := tf.oneMaster()
	adopt(e, file).Changes().Warns("network", "borrowed")
	takeOver(t, e, file)
	apply(e, tf.convert("number_of_k8s_masters = 1", "number_of_k8s_nodes = 1")).Changes()
	has(t, e.Named(Ports, "demo-k8s-node-1"), Object{"network_id": tf.subnet["network_id"]})
	destroy(t, e, Census{"networks": 1, "subnets": 1, "routers": 1, "ports": 2, "servers": 1, "floating_ips": 1, "keypairs": 1})
}

func TestAdoptionBorrowsARouterThatOthersUse(t *testing.T) {
	e := simulated(t)
	router := e.AddRouter("shared", e.AddNetwork("theirs", "10.5.0.0/24"))
	file := newTerraform(e, router).oneMaster(fmt.Sprintf("router_id = %q", router.ID()))
	adopt(e, file).Changes().Warns("router", "borrowed")
	takeOver(t, e, file)
	destroy(t, e, Census{"networks": 1, "subnets": 1, "routers": 1, "ports": 1, "floating_ips": 1, "keypairs": 1})
	has(t, e.One(Networks), Object{"name": "theirs"})
}

func TestNewHostsJoinTheBorrowedServerGroup(t *testing.T) {
	e := simulated(t)
	tf := newTerraform(e, nil)
	tf.hints = Object{"group": e.Create(ServerGroups, Object{"name": "k8s-master-srvgrp", "policies": list("anti-affinity")}).ID()}
	const policy = `master_server_group_policy = "anti-affinity"`
	equal(t, "drift", len(takeOver(t, e, tf.oneMaster(policy)).JSON.Objs("drift")), 0)
	apply(e, tf.convert(policy, "number_of_k8s_masters = 3")).Changes()
	sameSet(t, "members", e.One(ServerGroups).Strs("members"), pluck(e.List(Servers), "id")...)
	destroy(t, e, Census{"server_groups": 1, "floating_ips": 1, "keypairs": 1})
}

func TestAdoptedMapHostsKeepTerraformsOrder(t *testing.T) {
	e := simulated(t)
	tf, supplied := newTerraform(e, nil), e.AllocateIPs(3)
	masters := list("demo-k8s-m1", "demo-k8s-m10", "demo-k8s-m2") // Terraform sorts keys as text
	for i, name := range masters {
		tf.addMaster(name, supplied[i])
	}
	tf.addWorker("demo-k8s-node-big")
	const master = `{ az = "nova", flavor = "1", floating_ip = true, etcd = true }`
	next := takeOver(t, e, tf.convert(fmt.Sprintf("k8s_masters = { m2 = %[1]s, m10 = %[1]s, m1 = %[1]s }", master),
		`k8s_nodes = { big = { az = "nova", flavor = "1", floating_ip = false } }`))
	equal(t, "kube_control_plane", group(t, next, "kube_control_plane"), masters)
	has(t, hostVars(next, "demo-k8s-m10"), Object{"etcd_member_name": "etcd2"})
	equal(t, "holders", holders(e, supplied...), masters)
}

func TestAdoptionLeavesWhatTerraformDidNotBuild(t *testing.T) {
	e := simulated(t)
	e.Command("adopt", "--cluster-name", "demo", "--yes").Refuses("no servers")
	lookAlike := e.AddServer(master1, strangersPort(e))
	e.Command("adopt", "--cluster-name", "demo", "--yes").Refuses("no servers")
	e.Run(Cluster()).Refuses(master1)

	e.Must(http.MethodPut, Servers.Path+"/"+lookAlike.ID(), Object{"server": Object{"name": "demo-k8s-node-9"}})
	wantUntouched := e.Watch(Servers, lookAlike)
	takeOver(t, e, newTerraform(e, nil).oneMaster())
	e.Run(Absent()).Changes()
	wantUntouched()
}

func TestDestroyBeforeAdoptionDeletesNothing(t *testing.T) {
	e := simulated(t)
	newTerraform(e, nil).oneMaster()
	e.Run(Absent()).WritesNothing()
}

func TestAdoptionTakesEveryKindOfHostWithItsRootVolume(t *testing.T) {
	e := simulated(t)
	tf, supplied := newTerraform(e, nil), e.AllocateIPs(3)
	tf.volume = 10
	attach(e, supplied[0], tf.addHost(bastion1, "demo-bastion", "bastion"))
	attach(e, supplied[1], tf.addHost("demo-k8s-master-ne-1", "demo-k8s-master", "kube_control_plane,,k8s_cluster"))
	attach(e, supplied[2], tf.addHost("demo-k8s-node-1", "demo-k8s-worker", "kube_node,k8s_cluster,"))
	tf.addHost("demo-k8s-master-nf-1", "demo-k8s-master", "etcd,kube_control_plane,,k8s_cluster,no_floating")
	tf.addHost("demo-etcd-2", "demo-k8s", "etcd,no_floating")
	tf.addHost("demo-etcd-1", "demo-k8s", "etcd,no_floating")
	next := takeOver(t, e, tf.convert("number_of_bastions = 1", "number_of_etcd = 2", "number_of_k8s_masters_no_etcd = 1",
		"number_of_k8s_masters_no_floating_ip = 1", "number_of_k8s_nodes = 1", "flavor_bastion = 1", "flavor_etcd = 1",
		"bastion_root_volume_size_in_gb = 10", "etcd_root_volume_size_in_gb = 10", "master_root_volume_size_in_gb = 10", "node_root_volume_size_in_gb = 10"))
	equal(t, "drift", next.JSON["drift"], nil)
	equal(t, "etcd", group(t, next, "etcd"), list("demo-etcd-1", "demo-etcd-2", "demo-k8s-master-nf-1"))
	equal(t, "holders", holders(e, supplied...), list(bastion1, "demo-k8s-master-ne-1", "demo-k8s-node-1"))
	e.Run(Absent()).Changes()
	e.Settle() // the volumes are Nova's to delete
	e.WantCensus(Census{"floating_ips": 3, "keypairs": 1})
}

func TestAdoptionKeepsWhatWasAddedToTheRunningCluster(t *testing.T) {
	e := simulated(t)
	tf := newTerraform(e, nil)
	tf.addGroup("demo-k8s-master-custom", "Kubernetes Master nodes - rules not managed by terraform", 9100, 9100, office)
	tf.addLoadBalancer()
	file := tf.oneMaster("extra_sec_groups = true", lb+"enabled = true")
	port := e.Named(Ports, master1)
	e.Update(Ports, port.ID(), Object{
		"security_groups": append(port.Strs("security_groups"), tf.groups["demo-k8s-master-custom"]), "allowed_address_pairs": []Object{{"ip_address": "10.233.0.0/16"}},
	})
	member := e.Create(members(e), Object{"address": fixedIP(port), "protocol_port": 6443})
	addService(e, "demo", "web", controllersAddress)

	takeOver(t, e, file)
	sameSet(t, "the user's rules", rules(e, "demo-k8s-master-custom", "ingress"), "tcp 9100-9100 "+office)
	sameSet(t, "pairs", pluck(e.Named(Ports, master1).Objs("allowed_address_pairs"), "ip_address"), "10.233.0.0/16")
	has(t, e.One(members(e)), Object{"id": member.ID()})
	e.Run(Absent("delete_service_loadbalancers", true)).Changes()
	e.WantCensus(Census{"floating_ips": 2, "keypairs": 1})
}

func TestAdoptedHostIsReplacedWithItsAddressesOnABorrowedNetwork(t *testing.T) {
	e := simulated(t)
	tf := newTerraform(e, nil)
	e.AddPort("database", tf.subnet)
	file := tf.oneMaster()
	before := takeOver(t, e, file).Host(master1)
	e.Delete(Servers, before.ID())
	apply(e, file).Refuses(master1, "replace_hosts")
	has(t, e.Command("apply", "-f", file, "--yes", "--json", "--replace-host", master1).Changes().Host(master1), Object{"ip": before["ip"], "floating_ip": before["floating_ip"]})
	equal(t, "networks", len(e.List(Networks)), 1)
}
