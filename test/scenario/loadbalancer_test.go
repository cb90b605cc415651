package scenario

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"berth/contrib/simcloud"
	. "berth/test/harness"
)

func balanced(pairs ...any) Input { return Cluster(lb+"enabled", true).With(pairs...) }

func routerAddress(e *Env) string {
	return e.One(Routers).Obj("external_gateway_info").Objs("external_fixed_ips")[0].Str("ip_address")
}

func TestEveryKindOfMasterIsAMemberAndNoOtherHost(t *testing.T) {
	e := simulated(t)
	converge(t, e, balanced("number_of_k8s_masters", 1, "k8s_master_fips", e.AllocateIPs(1), "number_of_k8s_masters_no_etcd", 1,
		"number_of_k8s_masters_no_floating_ip", 1, "number_of_k8s_masters_no_floating_ip_no_etcd", 1, "k8s_masters", Object{"a": Object{}},
		"number_of_etcd", 2, "number_of_k8s_nodes", 1, "number_of_bastions", 1))
	wantMembers(t, e, master1, "demo-k8s-master-ne-1", "demo-k8s-master-nf-1", "demo-k8s-master-ne-nf-1", "demo-k8s-a")
}

func TestSlowLoadBalancerGetsOneChangeAtATime(t *testing.T) {
	e := simulated(t)
	e.Sim.SetPace(150 * time.Millisecond)
	built := e.Run(balanced("number_of_k8s_masters", 3)).Changes()
	built.Require(!slices.ContainsFunc(built.Requests, func(r Request) bool { return r.Status == http.StatusConflict }), "no 409")
	for _, kind := range []Kind{LoadBalancers, Listeners, Pools, Monitors, members(e)} {
		equal(t, kind.Name, slices.Compact(pluck(e.List(kind), "provisioning_status")), list("ACTIVE"))
	}
	e.WantCensus(controlPlane(4))
}

func TestProviderIsTheCloudsUnlessNamed(t *testing.T) {
	e := simulated(t)
	e.Run(balanced(lb+"provider", "haproxy")).Refuses(lb+"provider", "haproxy", "amphora")
	e.Run(balanced(lb+"flavor", "huge")).Refuses(lb+"flavor", "huge")
	e.Run(balanced(lb+"availability_zone", "moon")).Refuses(lb+"availability_zone", "moon")
	built := converge(t, e, balanced())
	built.Require(!strings.Contains(string(built.Matching(Match(`POST .*/loadbalancers$`))[0].Body), "provider"), "no provider sent")
	e.Run(balanced(lb+"provider", "amphora")).ChangesNothing()
}

func TestFlavorAndZoneAreUsedAndLaterChangesAreDrift(t *testing.T) {
	e := anyCloud(t)
	small, large, zone := e.AddLoadBalancerFlavor("small"), e.AddLoadBalancerFlavor("large"), e.AddLoadBalancerZone("az2")
	in := balanced(lb+"flavor", small["name"], lb+"availability_zone", zone)
	converge(t, e, in)
	has(t, e.One(LoadBalancers), Object{"flavor_id": small.ID(), "availability_zone": zone})
	equal(t, "drift with the flavor's ID", len(e.Run(in.With(lb+"flavor", strings.ToUpper(small.ID()))).ChangesNothing().JSON.Objs("drift")), 0)
	for _, other := range list(large.Str("name"), large.ID()) {
		e.Run(in.With(lb+"flavor", other)).ChangesNothing().Warns("flavor " + other)
	}
	e.Run(in.With(lb+"availability_zone", "moon")).ChangesNothing().Warns("zone moon")
	destroy(t, e, Census{})
}

func TestOVNGetsItsAlgorithmAndTheMastersFilterClients(t *testing.T) {
	t.Parallel()
	e := Vendor(t, simcloud.Profiles["ovn"])
	converge(t, e, balanced("master_allowed_remote_ips", list("198.51.100.0/24")))
	has(t, e.One(Pools), Object{"lb_algorithm": "SOURCE_IP_PORT"})
	equal(t, "allowed_cidrs", len(e.One(Listeners).Strs("allowed_cidrs")), 0)
	sameSet(t, "the masters' rules", rules(e, "demo-k8s-master", "ingress"), "tcp 6443-6443 198.51.100.0/24", "tcp 6443-6443 10.0.0.0/24")
}

func TestOldOctaviaGetsADefaultLoadBalancerAndRefusesAFlavor(t *testing.T) {
	t.Parallel()
	e := Vendor(t, simcloud.Profiles["queens"])
	in := balanced("master_allowed_remote_ips", list("0.0.0.0/0"))
	e.Run(in.With(lb+"flavor", "small")).Refuses(lb+"flavor", "old")
	has(t, converge(t, e, in).JSON.Obj("loadbalancer"), Object{"provider": "octavia"})
	destroy(t, e, nil)
}

func TestTimeoutsAndMonitorSuitTheAPIAndChangeInPlace(t *testing.T) {
	e := simulated(t)
	converge(t, e, balanced())
	listener, monitor := e.One(Listeners), e.One(Monitors)
	has(t, listener, Object{"protocol": "TCP", "timeout_client_data": 3600000, "timeout_member_data": 3600000, "timeout_member_connect": 5000})
	has(t, monitor, Object{"type": "TCP", "delay": 5, "timeout": 3, "max_retries": 1, "max_retries_down": 3})

	converge(t, e, balanced(lb+"idle_timeout", 60, lb+"connect_timeout", 2, lb+"monitor_delay", 9, lb+"monitor_timeout", 8,
		lb+"monitor_max_retries", 2, lb+"monitor_max_retries_down", 4))
	has(t, e.One(Listeners), Object{"id": listener.ID(), "timeout_client_data": 60000, "timeout_member_data": 60000, "timeout_member_connect": 2000})
	has(t, e.One(Monitors), Object{"id": monitor.ID(), "delay": 9, "timeout": 8, "max_retries": 2, "max_retries_down": 4})

	converge(t, e, balanced(lb+"monitor", "readyz"))
	has(t, e.One(Monitors), Object{"type": "HTTPS", "url_path": "/readyz"})
	converge(t, e, balanced())
	has(t, e.One(Monitors), Object{"type": "TCP"})
}

func TestClientsAreLimitedBeforeThePublicAddressIsAttached(t *testing.T) {
	e := simulated(t)
	in := balanced("number_of_k8s_masters_no_floating_ip", 1)
	built := converge(t, e, in)
	wantOrder(t, built, `^(POST|PUT) .*/listeners`, `^(POST|PUT) .*/floatingips`)
	sameSet(t, "allowed_cidrs", e.One(Listeners).Strs("allowed_cidrs"), office, "10.0.0.0/24", routerAddress(e)+"/32")
	sameSet(t, "the masters' rules", rules(e, "demo-k8s-master", "ingress"), "tcp 6443-6443 "+office, "tcp 6443-6443 10.0.0.0/24")

	converge(t, e, in.With("master_allowed_remote_ips", []string{}))
	sameSet(t, "allowed_cidrs for nobody", e.One(Listeners).Strs("allowed_cidrs"), "10.0.0.0/24", routerAddress(e)+"/32")

	converge(t, e, in.With("master_allowed_remote_ips", list("0.0.0.0/0")))
	open := e.One(Listeners).Strs("allowed_cidrs")
	equal(t, "open to everyone", len(open) == 0 || slices.Contains(open, "0.0.0.0/0"), true)

	converge(t, e, in)
	sameSet(t, "allowed_cidrs, narrowed again", e.One(Listeners).Strs("allowed_cidrs"), office, "10.0.0.0/24", routerAddress(e)+"/32")
}

func TestPrivateLoadBalancerHasOnlyItsVIP(t *testing.T) {
	e := simulated(t)
	built := converge(t, e, balanced(lb+"private", true))
	has(t, built.JSON.Obj("loadbalancer"), Object{"floating_ip": nil})
	has(t, inventory(built).Obj("vars").Obj("loadbalancer_apiserver"), Object{"address": e.One(LoadBalancers)["vip_address"]})

	converge(t, e, balanced())
	equal(t, "addresses when public", len(addresses(e)), 2)
	converge(t, e, balanced(lb+"private", true))
	equal(t, "holders when private again", holders(e, addresses(e)...), list(master1))
}

func TestFixedVIPIsKeptFromHostsAndCannotChange(t *testing.T) {
	e := simulated(t)
	e.Run(balanced(lb+"vip", "10.9.9.9")).Refuses(lb+"vip", "10.9.9.9")
	// The subnet is so small that a host would be likely to get the VIP by chance.
	in := balanced("subnet_cidr", "10.0.0.0/28", "number_of_k8s_nodes_no_floating_ip", 7, lb+"vip", "10.0.0.3")
	converge(t, e, in)
	has(t, e.One(LoadBalancers), Object{"vip_address": "10.0.0.3"})
	e.Run(in.With(lb+"vip", "10.0.0.14")).Refuses(lb+"vip", "openstack loadbalancer delete")
}

func TestLoadBalancerInErrorFailsWithItsIDAndTheRemedy(t *testing.T) {
	e := simulated(t)
	e.Sim.FailLoadBalancers(true)
	failed := e.Run(balanced())
	id := e.One(LoadBalancers).ID()
	failed.Fails(id, "ERROR", "openstack loadbalancer delete")
	has(t, e.One(Servers), Object{"status": "ACTIVE"})

	e.Sim.FailLoadBalancers(false)
	e.Run(balanced()).Refuses(id, "ERROR", "openstack loadbalancer delete")
	e.Delete(LoadBalancers, id)
	converge(t, e, balanced())
	wantMembers(t, e, master1)

	e.Sim.Set(e.One(LoadBalancers).ID(), Object{"provisioning_status": "ERROR"})
	destroy(t, e, nil)
}

func TestLoadBalancerAndItsPartsDeletedByHandComeBack(t *testing.T) {
	e := anyCloud(t)
	before := converge(t, e, balanced()).JSON.Obj("loadbalancer")
	picture := e.Picture()

	e.Delete(members(e), e.One(members(e)).ID())
	e.Delete(Monitors, e.One(Monitors).ID())
	e.Delete(Listeners, e.One(Listeners).ID())
	converge(t, e, balanced())
	e.WantPicture(picture)

	e.Delete(LoadBalancers, before.ID())
	has(t, converge(t, e, balanced()).JSON.Obj("loadbalancer"), Object{"vip": before["vip"], "floating_ip": before["floating_ip"]})
	wantMembers(t, e, master1)
}

func TestEachPartDeletedByHandComesBack(t *testing.T) {
	e := simulated(t)
	converge(t, e, balanced())
	picture := e.Picture()
	for _, kind := range []Kind{members(e), Monitors, Pools, Listeners} {
		e.Delete(kind, e.One(kind).ID())
		converge(t, e, balanced())
		e.WantPicture(picture)
	}
}

func TestVIPChangesOnlyOnRequest(t *testing.T) {
	e := simulated(t)
	before := converge(t, e, balanced()).JSON.Obj("loadbalancer")
	e.Delete(LoadBalancers, before.ID())
	squatter := e.Create(Ports, Object{"network_id": e.One(Networks).ID(), "fixed_ips": []Object{{"ip_address": before["vip"]}}})
	e.Run(balanced()).Refuses(before.Str("vip"), squatter.ID(), lb+"vip")
	after := converge(t, e, balanced(lb+"vip", "10.0.0.200")).Warns("moves the API", before.Str("vip"))
	has(t, after.JSON.Obj("loadbalancer"), Object{"floating_ip": before["floating_ip"]})
}

func TestDrainedMemberStaysDrained(t *testing.T) {
	e := simulated(t)
	converge(t, e, balanced())
	drained := e.Update(members(e), e.One(members(e)).ID(), Object{"weight": 0, "admin_state_up": false})
	e.Run(balanced()).ChangesNothing()
	converge(t, e, balanced("number_of_k8s_masters", 3))
	wantMembers(t, e, master1, master2, master3)
	has(t, e.Get(members(e), drained.ID()), Object{"weight": 0, "admin_state_up": false})
}

func TestPortsChangeOnTheSameLoadBalancer(t *testing.T) {
	e := simulated(t)
	before := converge(t, e, balanced()).JSON.Obj("loadbalancer")
	changed := converge(t, e, balanced(lb+"listener_port", "443", lb+"server_port", "8443"))
	has(t, changed.JSON.Obj("loadbalancer"), Object{"id": before.ID(), "floating_ip": before["floating_ip"], "port": 443})
	has(t, e.One(Listeners), Object{"protocol_port": 443, "default_pool_id": e.One(Pools).ID()})
	has(t, e.One(members(e)), Object{"protocol_port": 8443})
	sameSet(t, "the masters' rules", rules(e, "demo-k8s-master", "ingress"), "tcp 8443-8443 "+office, "tcp 8443-8443 10.0.0.0/24")
	has(t, inventory(changed).Obj("vars").Obj("loadbalancer_apiserver"), Object{"port": 443})
}

func TestLoadBalancerIsAddedLaterAndRemovedOnlyByName(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster())
	without := e.Census()
	wantServersLeftAlone(t, converge(t, e, balanced()))

	e.Run(Cluster()).Refuses(balancer, "remove_hosts")
	e.Run(balanced("remove_hosts", list(balancer))).Refuses(balancer, "still describes")
	removed := converge(t, e, Cluster("remove_hosts", list(balancer)))
	has(t, removed.JSON, Object{"loadbalancer": nil})
	has(t, inventory(removed).Obj("vars"), Object{"loadbalancer_apiserver": nil})
	e.WantCensus(without)
}

func TestOtherListenerOnTheLoadBalancerStays(t *testing.T) {
	e := simulated(t)
	api := converge(t, e, balanced()).JSON.Obj("loadbalancer")
	listener := e.Create(Listeners, Object{"name": "ingress", "loadbalancer_id": api.ID(), "protocol": "TCP", "protocol_port": 443})
	pool := e.Create(Pools, Object{"name": "ingress", "listener_id": listener.ID(), "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"})
	e.Create(Members(pool.ID()), Object{"address": "10.0.0.99", "protocol_port": 30443})
	has(t, e.Run(balanced()).ChangesNothing().JSON.Obj("loadbalancer"), Object{"port": 6443})
	e.Run(balanced(lb+"listener_port", 443)).Refuses(lb + "listener_port")

	wantUntouched := e.Watch(Listeners, listener)
	converge(t, e, balanced(lb+"listener_port", 8443))
	wantUntouched()
}

func TestHostsOwnAddressesStayAdmittedWhenTheyChange(t *testing.T) {
	e := simulated(t)
	for _, address := range e.AllocateIPs(2) {
		converge(t, e, balanced("k8s_master_fips", address))
		sameSet(t, "allowed_cidrs", e.One(Listeners).Strs("allowed_cidrs"), office, "10.0.0.0/24", routerAddress(e)+"/32", address+"/32")
	}
}

func TestMasterOnAnotherNetworkIsAMemberOnItsOwnSubnet(t *testing.T) {
	e := simulated(t)
	other := e.AddNetwork("other", "10.5.0.0/24")
	converge(t, e, balanced("number_of_k8s_masters", 2, "k8s_masters", Object{"far": Object{"network_id": other["network_id"]}}))
	has(t, e.One(members(e), "address", fixedIP(e.Named(Ports, "demo-k8s-far"))), Object{"subnet_id": other.ID()})
	sameSet(t, "the masters' rules", rules(e, "demo-k8s-master", "ingress"), "tcp 6443-6443 "+office, "tcp 6443-6443 10.0.0.0/24", "tcp 6443-6443 10.5.0.0/24")
}
