package scenario

import (
	"net/http"
	"slices"
	"testing"
	"time"

	. "berth/test/harness"
)

// addService makes what Kubernetes' cloud controller makes for a Service, on the subnet of a cluster's first master.
func addService(e *Env, cluster, name, addressDescription string) Object {
	subnet := e.Named(Ports, cluster+"-k8s-master-1").Objs("fixed_ips")[0]["subnet_id"]
	service := e.Create(LoadBalancers, Object{"name": "kube_service_cluster.local_default_" + name, "vip_subnet_id": subnet})
	e.Create(FloatingIPs, Object{"floating_network_id": e.PublicNetwork(), "port_id": service["vip_port_id"], "description": addressDescription})
	return service
}

const controllersAddress = "Floating IP for Kubernetes external service default/web from cluster cluster.local"

func TestServicesLoadBalancerBlocksDestroyUnlessItMayGo(t *testing.T) {
	e := anyCloud(t)
	e.Run(Cluster()).Changes()
	web, shop := addService(e, "demo", "web", controllersAddress), addService(e, "demo", "shop", "the shop's address")
	e.Run(Absent()).Refuses(web.ID(), shop.ID(), "delete_service_loadbalancers")
	e.Run(Absent("delete_service_loadbalancers", true)).Changes()
	e.WantCensus(Census{"floating_ips": 1})
	has(t, e.One(FloatingIPs), Object{"description": "the shop's address"})
}

func TestClustersShareAProjectWithoutTouchingEachOther(t *testing.T) {
	e := simulated(t)
	// This name starts with the other, and with the name of one of its security groups.
	neighbour := balanced("cluster_name", "demo-k8s", "master_server_group_policy", "affinity", "master_root_volume_size_in_gb", 10)
	converge(t, e, neighbour)
	addService(e, "demo-k8s", "web", controllersAddress)
	before := e.Picture()

	built := converge(t, e, neighbour.With("cluster_name", "demo"))
	equal(t, "hosts", pluck(built.JSON.Objs("hosts"), "name"), list(master1))
	addService(e, "demo", "web", controllersAddress)
	e.Run(Absent("delete_service_loadbalancers", true)).Changes()
	e.WantPicture(before)
	e.Run(neighbour).ChangesNothing()
}

func TestFreshMachineContinuesInspectsAndDestroys(t *testing.T) {
	e := anyCloud(t)
	built := e.Run(withWorkers(1)).Changes()

	// It has the login, and neither the first machine's files nor its SSH key.
	e.Vars["OS_CLIENT_CONFIG_FILE"] = e.WriteClouds(e.Endpoint.CloudEntry(e.Project))
	e.Home = t.TempDir()
	e.Vars["HOME"] = e.Home
	equal(t, "inventory of a run", inventory(e.Run(withWorkers(1)).ChangesNothing()), inventory(built))
	equal(t, "inventory from the name alone", inventory(e.Command("inventory", "--cluster-name", "demo", "--json").Succeeds()), inventory(built))
	destroy(t, e, nil)
}

func TestDestroyNamesEveryBlockerBeforeDeletingAnything(t *testing.T) {
	e := simulated(t)
	e.Run(Cluster()).Changes()
	ours, theirs := e.One(Subnets), e.AddNetwork("theirs", "10.5.0.0/24")
	lodger := e.AddServer("database", e.AddPort("database", ours))
	stray := e.AddPort("stray", ours)
	ingress := e.Create(LoadBalancers, Object{"name": "ingress", "vip_subnet_id": ours.ID()})
	member := e.Update(Ports, e.AddPort("member", theirs).ID(), Object{"security_groups": list(e.Named(SecurityGroups, "demo-k8s").ID())})
	e.Must(http.MethodPut, Routers.Path+"/"+e.One(Routers).ID()+"/add_router_interface", Object{"subnet_id": theirs.ID()})
	e.Run(Absent("delete_service_loadbalancers", true)).Refuses(lodger.ID(), stray.ID(), ingress.ID(), member.ID(), theirs.ID())
}

func TestDestroyKeepsKubernetesVolumes(t *testing.T) {
	e := simulated(t)
	server := e.Run(Cluster("master_root_volume_size_in_gb", 10)).Changes().Host(master1).ID()
	claim := e.Create(Volumes, Object{"name": "pvc-1", "size": 1, "metadata": Object{"cinder.csi.openstack.org/cluster": "demo"}})
	e.Sim.Set(claim.ID(), Object{"status": "in-use", "attachments": []Object{{"server_id": server, "attachment_id": claim.ID()}}})
	e.Sim.Set(server, Object{volumesAttached: append(e.Get(Servers, server).Objs(volumesAttached), Object{"id": claim.ID()})})
	wantUntouched := e.Watch(Volumes, claim)
	e.Run(Cluster("master_root_volume_size_in_gb", 10)).ChangesNothing()
	destroy(t, e, Census{"volumes": 1})
	wantUntouched()
}

func TestDestroyRemovesAllElseWhenOneDeletionIsRefused(t *testing.T) {
	e := simulated(t)
	stubborn := e.Run(withWorkers(1, lb+"enabled", true)).Changes().Host(worker1).ID()
	e.Always(Match("DELETE .*/servers/"+stubborn), Answer(http.StatusForbidden))
	e.Run(Absent()).Fails(worker1, "403")
	equal(t, "servers", pluck(e.List(Servers), "name"), list(worker1))
	equal(t, "load balancers and addresses", len(e.List(LoadBalancers))+len(e.List(FloatingIPs)), 0)
	e.Heal()
	destroy(t, e, nil)
}

func TestDestroyOutwaitsSlowDeletionsAndMissesNothingThatIsGone(t *testing.T) {
	e := simulated(t)
	e.Run(balanced(lb+"private", true, "number_of_k8s_masters_no_floating_ip", 1, "master_root_volume_size_in_gb", 10)).Changes()
	e.Must(http.MethodPut, Routers.Path+"/"+e.One(Routers).ID()+"/remove_router_interface", Object{"subnet_id": e.One(Subnets).ID()})
	e.Sim.SetPace(400 * time.Millisecond)
	destroy(t, e, nil)
	e.Run(Absent()).ChangesNothing()
}

func TestDestroyAfterAFailedCreateLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, collection := range list("subnets", "routers", "ports", "security-group-rules", "floatingips", "os-keypairs", "volumes", "servers", "pools") {
		t.Run("no "+collection, func(t *testing.T) {
			e := simulated(t)
			e.Always(Match(`POST .*/`+collection+`$`), Answer(http.StatusForbidden))
			failed := e.Run(balanced("master_root_volume_size_in_gb", 10, "master_server_group_policy", "affinity")).Fails()
			failed.Require(slices.ContainsFunc(failed.Requests, Match(`POST .*/networks$`)), "a cluster half built")
			destroy(t, e, nil)
		})
	}
}
