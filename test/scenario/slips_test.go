package scenario

// Edits and accidents that look innocent, and must do no harm.

import (
	"net/http"
	"testing"

	. "berth/test/harness"
)

func TestNameInTheEnvironmentNeverRedirectsAFile(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster())
	staging := e.WriteFile("staging.json", Cluster("cluster_name", "staging").String())
	e.Vars["BERTH_CLUSTER_NAME"] = "demo"
	for _, command := range list("apply", "destroy") {
		e.Command(command, "--yes", "--json", "-f", staging).Refuses(`"staging"`, "BERTH_CLUSTER_NAME")
	}
	e.Command("apply", "--yes", "--json", "-f", e.WriteFile("demo.json", Cluster().String())).ChangesNothing()
}

func TestAddressThatStaysOnAMasterStillNeedsAFirewall(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster("k8s_masters", Object{"a": Object{"floating_ip": true}}, "k8s_master_fips", e.AllocateIPs(1)))
	e.Run(Cluster("k8s_masters", Object{"a": Object{}})).Changes().Warns("demo-k8s-a is described without a floating IP")
	e.Run(Cluster("k8s_masters", Object{"a": Object{}}, "port_security_enabled", false)).Refuses("master_allowed_remote_ips cannot be enforced")
}

func TestChangingAHostsFloatingIPMayNotShiftAnothersAddress(t *testing.T) {
	e := simulated(t)
	supplied := e.AllocateIPs(2)
	workers := func(firstIsPublic bool, addresses ...string) Input {
		return Cluster("k8s_node_fips", addresses, "k8s_nodes", Object{"a": Object{"floating_ip": firstIsPublic}, "b": Object{"floating_ip": true}})
	}
	converge(t, e, workers(true, supplied...))
	e.Run(workers(false, supplied...)).Refuses("k8s_node_fips: [" + supplied[1] + "]")
	attach(e, supplied[0], nil)
	converge(t, e, workers(false, supplied[1]))
	e.Run(workers(true, supplied[1], supplied[0])).Refuses("k8s_node_fips: [" + supplied[0] + ", " + supplied[1] + "]")
}

func TestReservedAddressMayPassFromADepartingHost(t *testing.T) {
	e := simulated(t)
	supplied := e.AllocateIPs(2)
	reserved := func(address string) Object { return Object{"floating_ip": true, "reserved_floating_ip": address} }
	converge(t, e, Cluster("k8s_nodes", Object{"a": reserved(supplied[0]), "b": reserved(supplied[1])}))
	converge(t, e, Cluster("k8s_nodes", Object{"b": reserved(supplied[0])}, "remove_hosts", list("demo-k8s-node-a")))
	equal(t, "holders", holders(e, supplied...), list("demo-k8s-node-b", ""))
}

func TestCallingTheOwnNetworkAnExistingOneKeepsItsRouter(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster())
	e.Run(Cluster("use_existing_network", true, "network_name", "demo-network")).ChangesNothing()
}

func TestLoadBalancerThatCannotBeSeenIsNotForgotten(t *testing.T) {
	e := simulated(t)
	converge(t, e, balanced())
	e.Always(Match(" /load-balancer/v2"), Answer(http.StatusForbidden))
	for _, in := range []Input{Absent(), Cluster(), Cluster("inventory_only", true)} {
		e.Run(in).Refuses("has a load balancer", "load-balancer_member")
	}
}

func TestLoadBalancerHoldsTheClusterOnItsNetwork(t *testing.T) {
	e := simulated(t)
	e.AddRouter("theirs", e.AddNetwork("first", "10.5.0.0/24"), e.AddNetwork("second", "10.6.0.0/24"))
	in := balanced("use_existing_network", true, "network_name", "first")
	e.Always(Match("POST .*/ports$"), Answer(http.StatusForbidden))
	e.Run(in).Fails()
	e.Heal()
	e.Run(in.With("network_name", "second")).Refuses("the load balancer is on network first")
}

func TestProviderWithoutMonitorsIsToldApart(t *testing.T) {
	e := simulated(t)
	converge(t, e, balanced())
	e.Always(Match("POST .*/healthmonitors$"), Answer(http.StatusNotImplemented))
	converge(t, e, balanced(lb+"monitor", "none"))
	equal(t, "the pool's monitor", e.One(Pools).Str("healthmonitor_id"), "")
	e.Run(balanced()).Fails(lb+"monitor", "none")
}

func TestUsersOwnPortOnOurServerBlocksDestroyUpFront(t *testing.T) {
	e := simulated(t)
	built := converge(t, e, Cluster())
	spare := e.AddPort("spare", e.Named(Subnets, "demo-internal-network"))
	e.Must(http.MethodPost, Servers.Path+"/"+built.Host(master1).ID()+"/os-interface", Object{"interfaceAttachment": Object{"port_id": spare.ID()}})
	e.Run(Absent()).Refuses(spare.ID())
}

func TestIdleExtraGroupKeepsItsRulesWhenRenamed(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster("extra_sec_groups", true))
	e.Create(Rules, Object{"security_group_id": e.Named(SecurityGroups, "demo-k8s-worker-custom").ID(), "direction": "ingress", "protocol": "udp"})
	converge(t, e, Cluster("extra_sec_groups", true, "extra_sec_groups_name", "mine"))
	sameSet(t, "the user's rules", rules(e, "demo-k8s-worker-mine", "ingress"), "udp 0.0.0.0/0")
}
