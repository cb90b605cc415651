package scenario

// A run that would lose a cluster's state stops, and following Berth's advice loses nothing.

import (
	"strings"
	"testing"

	"berth/contrib/simcloud"
	. "berth/test/harness"
)

func mappedMasters(keys ...string) Input {
	described := Object{}
	for _, key := range keys {
		described[key] = Object{}
	}
	return Cluster("k8s_masters", described)
}

// onlyDrift wants one drift, and returns it.
func onlyDrift(r *Result) Object {
	drift := r.JSON.Objs("drift")
	r.Require(len(drift) == 1, "one drift")
	return drift[0]
}

func TestAdviceFitsTheServersState(t *testing.T) {
	e := anyCloud(t)
	server := e.Run(Cluster()).Changes().Host(master1).ID()
	wantCommand := func(in Input, command string) {
		t.Helper()
		has(t, onlyDrift(e.Run(in).ChangesNothing()), Object{"command": "openstack server " + command + " " + server})
	}
	for _, state := range []struct{ there, command, back string }{
		{"os-stop", "start", "os-start"}, {"pause", "unpause", "unpause"}, {"suspend", "resume", "resume"}, {"shelve", "unshelve", "unshelve"},
	} {
		e.Act(server, state.there)
		wantCommand(Cluster(), state.command)
		e.Act(server, state.back)
	}
	larger := Cluster("flavor_k8s_master", "m1.large")
	wantCommand(larger, "resize --flavor 4")
	e.Resize(server, "4")
	wantCommand(larger, "resize confirm")
	e.Act(server, "confirmResize")
	equal(t, "drift", len(e.Run(larger).ChangesNothing().JSON.Objs("drift")), 0)
}

func TestAdviceNeverDeletesAMasterThatCannotBeSpared(t *testing.T) {
	e := simulated(t)
	e.Run(Cluster()).Changes()
	for _, change := range [][]any{{"image", "debian-12"}, {"flavor_k8s_master", "m1.tiny"}, {"az_list", "az2"}} {
		drift := onlyDrift(e.Run(Cluster(change...)).ChangesNothing())
		has(t, drift, Object{"command": ""})
		contains(t, "the remedy", drift.Str("remedy"), "Do not delete it")
	}

	three := Cluster("number_of_k8s_masters", 3)
	e.Run(three).Changes()
	three = three.With("image", "debian-12")
	e.Run(three).ChangesNothing().Warns(master1, master2, master3, "one at a time", "etcdctl member remove")
	e.Act(e.Named(Servers, master3).ID(), "os-stop")
	stopped := e.Run(three).ChangesNothing().Warns(master1+", "+master2+":", "Do not delete it")
	stopped.Require(!strings.Contains(stopped.Stdout, "server delete"), "no command that deletes a master")
}

func TestAdviceDeletesNoServerThatCannotBeBuiltAgain(t *testing.T) {
	e := simulated(t)
	e.Run(withWorkers(1)).Changes()
	e.AddImage("ubuntu-24.04", nil)
	twins := e.Run(withWorkers(1)).ChangesNothing().Warns(worker1, "does not name one image")
	twins.Require(!strings.Contains(twins.Stdout, "server delete"), "no command that deletes a server")
}

func TestSoftDeletedWorkerStillShowsWhatWasAttached(t *testing.T) {
	e := vendor(t, simcloud.Profile{SoftDelete: true})
	server := e.Run(withWorkers(1)).Changes().Host(worker1).ID()
	data := e.Create(Volumes, Object{"size": 1})
	e.AttachVolume(server, data.ID())
	e.Delete(Servers, server)
	e.Run(withWorkers(1)).Refuses(data.ID(), "openstack server restore "+server)
}

func TestLostMasterIsRebuiltOnlyByName(t *testing.T) {
	e := anyCloud(t)
	in := withWorkers(1, "number_of_k8s_masters", 3)
	built := e.Run(in).Changes()
	e.Run(in.With("replace_hosts", master1)).Refuses(master1, "still there")
	e.Run(in.With("replace_hosts", "demo-k8s-master-9")).Refuses("demo-k8s-master-9", "not a host")

	e.Delete(Servers, built.Host(master1).ID())
	e.Run(in).Refuses(master1, "etcdctl member remove", "replace_hosts")
	e.Delete(Ports, e.Named(Ports, master1).ID())
	e.Run(in).Refuses(master1)
	replaced := converge(t, e, in.With("replace_hosts", master1))
	has(t, replaced.Host(master1), Object{"ip": built.Host(master1)["ip"], "floating_ip": built.Host(master1)["floating_ip"]})
	equal(t, "etcd", group(t, replaced, "etcd"), list(master2, master3, master1))
	has(t, hostVars(replaced, master1), Object{"etcd_member_name": "etcd4"})

	e.Delete(Servers, built.Host(worker1).ID())
	converge(t, e, in)
}

func TestClusterThatHasLostEveryServerIsNotRebuiltBlank(t *testing.T) {
	e := simulated(t)
	in := Cluster("number_of_k8s_masters_no_floating_ip_no_etcd", 1, "number_of_etcd", 3)
	hosts := pluck(e.Run(in).Changes().JSON.Objs("hosts"), "name")
	for _, host := range hosts {
		e.Delete(Servers, e.Named(Servers, host).ID())
		e.Delete(Ports, e.Named(Ports, host).ID())
	}
	e.Run(in).Refuses(append(hosts, "recover-control-plane.yml")...)
	e.Run(in.With("replace_hosts", hosts[1:])).Refuses(hosts[0])
	converge(t, e, in.With("replace_hosts", hosts))
	destroy(t, e, nil)
}

func TestLostMasterLeavesTheClusterOnlyByName(t *testing.T) {
	e := simulated(t)
	e.Delete(Servers, e.Run(mappedMasters("a", "b", "c")).Changes().Host("demo-k8s-c").ID())
	e.Run(mappedMasters("a", "b")).Refuses("demo-k8s-c", "remove_hosts")
	converge(t, e, mappedMasters("a", "b").With("remove_hosts", "demo-k8s-c"))
	equal(t, "notes", e.Census()["notes"], 2)
}

func TestUnlistedAddressOfTheUsersReturnsToItsOwner(t *testing.T) {
	e := simulated(t)
	tf := newTerraform(e, nil)
	tf.addLoadBalancer()
	file := tf.oneMaster(lb + "enabled = true")
	before := takeOver(t, e, file)
	e.Delete(LoadBalancers, e.One(LoadBalancers).ID())
	e.Delete(Ports, e.Named(Ports, master1).ID())
	after := apply(e, file).Changes()
	equal(t, "hosts", after.JSON["hosts"], before.JSON["hosts"])
	has(t, after.JSON.Obj("loadbalancer"), Object{"floating_ip": before.JSON.Obj("loadbalancer")["floating_ip"]})
	apply(e, file).ChangesNothing()

	takenOff := before.Host(master1).Str("floating_ip")
	attach(e, takenOff, nil)
	apply(e, file).Changes()
	equal(t, "the holder of an address that the user took off", e.Holder(takenOff), "")
}

func TestMasterThatNeverBootedIsRebuiltUnasked(t *testing.T) {
	e := simulated(t)
	e.Sim.FailBoot(master1)
	e.Run(Cluster()).Fails(master1)
	e.Sim.FailBoot("")
	e.Delete(Servers, e.One(Servers).ID())
	converge(t, e, Cluster())
}

func TestSwappingAllMastersAtOnceIsRefused(t *testing.T) {
	e := simulated(t)
	e.Run(mappedMasters("a")).Changes()
	e.Run(mappedMasters("b").With("remove_hosts", "demo-k8s-a")).Refuses("demo-k8s-a", "state would be lost")
	e.Delete(Servers, e.One(Servers).ID())
	e.Run(mappedMasters("b").With("remove_hosts", "demo-k8s-a")).Refuses("demo-k8s-a", "state would be lost")
}

func TestReplacedMemberKeepsItsSeatInEtcd(t *testing.T) {
	e := simulated(t)
	e.Run(mappedMasters("a", "c", "d")).Changes()
	in := mappedMasters("a", "b", "c", "d")
	e.Run(in).Changes().Warns("demo-k8s-b stays out")
	for _, lost := range [][]string{{"demo-k8s-d"}, {"demo-k8s-b", "demo-k8s-d"}} {
		for _, host := range lost {
			e.Delete(Servers, e.Named(Servers, host).ID())
		}
		replaced := converge(t, e, in.With("replace_hosts", lost))
		equal(t, "etcd", group(t, replaced, "etcd"), list("demo-k8s-a", "demo-k8s-c", "demo-k8s-d"))
	}
}

func TestMasterKeepsItsAddressOrTheRunStops(t *testing.T) {
	e := simulated(t)
	ip := e.Run(Cluster()).Changes().Host(master1).Str("ip")
	e.Delete(Ports, e.Named(Ports, master1).ID())
	squatter := e.Create(Ports, Object{"network_id": e.One(Networks).ID(), "fixed_ips": []Object{{"ip_address": ip}}})
	e.Run(Cluster()).Refuses(master1, ip, "free that address")
	e.Delete(Servers, e.One(Servers).ID())
	in := Cluster("replace_hosts", master1)
	e.Run(in).Refuses(master1, ip, "free that address")
	e.Delete(Ports, squatter.ID())
	has(t, converge(t, e, in).Host(master1), Object{"ip": ip})
}

func TestWorkerWithThingsAttachedByHandIsRebuiltOnlyByName(t *testing.T) {
	e := anyCloud(t)
	in := withWorkers(1)
	server := e.Run(in).Changes().Host(worker1).ID()
	claim := e.Create(Volumes, Object{"size": 1, "metadata": Object{"cinder.csi.openstack.org/cluster": "kubernetes"}})
	e.AttachVolume(server, claim.ID())
	e.Run(in).ChangesNothing()

	data, storage := e.Create(Volumes, Object{"size": 1}), e.AddPort("storage", e.AddNetwork("storage", "10.5.0.0/24"))
	e.AttachVolume(server, data.ID())
	e.AttachPort(server, storage.ID())
	e.Run(in.With("image", "debian-12", "_ansible_check_mode", true)).Succeeds().Warns("drift", worker1, "attach again", data.ID())
	converge(t, e, in)
	e.Delete(Servers, server)
	e.Run(in).Refuses(worker1, data.ID(), storage.Str("mac_address"), "replace_hosts")
	converge(t, e, in.With("replace_hosts", worker1)).Warns("attach that again", data.ID())
	equal(t, "notes", e.Census()["notes"], 1)
}

func TestOldHostsKeepTheirUserWhenTheImageChanges(t *testing.T) {
	e := simulated(t)
	e.Run(Cluster("ssh_user", "ubunto")).Changes()
	has(t, hostVars(converge(t, e, Cluster()), master1), Object{"ansible_user": "ubuntu"})
	e.Run(Cluster("image", "debian12", "ssh_user", "debian")).ChangesNothing()
	grown := e.Run(withWorkers(1, "image", "debian-12", "ssh_user", "debian")).Changes().Warns(master1, "keeps the user ubuntu")
	has(t, hostVars(grown, master1), Object{"ansible_user": "ubuntu"})
	has(t, hostVars(grown, worker1), Object{"ansible_user": "debian"})
}

func TestAdoptionLeavesTheHostsWayToTheAPI(t *testing.T) {
	e := anyCloud(t)
	tf := newTerraform(e, nil)
	tf.addLoadBalancer()
	next := takeOver(t, e, tf.oneMaster(lb+"enabled = true"))
	has(t, inventory(next).Obj("vars"), Object{"loadbalancer_apiserver": nil, "apiserver_loadbalancer_domain_name": nil})
	contains(t, "the certificate's names", strings.Join(certificateNames(next), " "), e.One(LoadBalancers).Str("vip_address"))
}

func TestAdviceOnAHostsSubnetWorks(t *testing.T) {
	e := simulated(t)
	network := e.AddNetwork("storage", "10.5.0.0/24")["network_id"]
	e.Create(Subnets, Object{"network_id": network, "cidr": "10.6.0.0/24", "ip_version": 4})
	on := func(cidr string) Object { return Object{"network_id": "storage", "subnet_cidr": cidr} }
	e.Run(Cluster("k8s_nodes", Object{"a": Object{"network_id": "storage"}})).Refuses("pick one with k8s_nodes.a.subnet_cidr")
	e.Run(Cluster("k8s_nodes", Object{"a": on("10.7.0.0/24")})).Refuses("k8s_nodes.a.subnet_cidr", "10.5.0.0/24")
	built := converge(t, e, Cluster("k8s_nodes", Object{"a": on("10.6.0.0/24"), "b": on("10.5.0.0/24")}))
	contains(t, "a's address", built.Host("demo-k8s-node-a").Str("ip"), "10.6.0.")
	contains(t, "b's address", built.Host("demo-k8s-node-b").Str("ip"), "10.5.0.")
	e.Run(Cluster("k8s_nodes", Object{"a": on("10.5.0.0/24"), "b": on("10.5.0.0/24")})).Refuses("demo-k8s-node-a", "10.5.0.0/24")
}

func TestAccessIPWarnsOnlyWhereAHostHasOne(t *testing.T) {
	e := simulated(t)
	in := Cluster("use_access_ip", true, "_ansible_check_mode", true)
	e.Run(in).Changes().Warns("use_access_ip")
	private := e.Run(in.With("number_of_k8s_masters_no_floating_ip", 1, "number_of_bastions", 1)).Changes()
	equal(t, "warnings", private.JSON.Strs("warnings"), []string{})
}
