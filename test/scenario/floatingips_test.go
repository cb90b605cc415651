package scenario

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	. "berth/test/harness"
)

func TestEditingTheListMovesAddressesAndKeepsServers(t *testing.T) {
	e := anyCloud(t)
	supplied := e.AllocateIPs(2)
	in := Cluster("number_of_k8s_masters", 1, "number_of_k8s_masters_no_etcd", 2)
	hosts := list(master1, "demo-k8s-master-ne-1", "demo-k8s-master-ne-2")

	// Masters with and without etcd share the list, and it is too short.
	built := converge(t, e, in.With("k8s_master_fips", supplied)).Warns("k8s_master_fips", "allocated")
	a, b, allocated := supplied[0], supplied[1], built.Host(hosts[2]).Str("floating_ip")
	equal(t, "holders", holders(e, a, b, allocated), hosts)

	wantServersLeftAlone(t, converge(t, e, in.With("k8s_master_fips", list(b, a))))
	equal(t, "holders after reordering", holders(e, b, a, allocated), hosts)

	wantServersLeftAlone(t, converge(t, e, in.With("k8s_master_fips", list(allocated, b, a))))
	equal(t, "holders after listing the allocated one", holders(e, allocated, b, a), hosts)
	destroy(t, e, Census{"floating_ips": 3})
}

func TestListGoesToCountedThenNoEtcdThenMappedMasters(t *testing.T) {
	e := simulated(t)
	supplied, public := e.AllocateIPs(5), Object{"floating_ip": true}
	built := converge(t, e, Cluster("k8s_master_fips", supplied, "number_of_k8s_masters", 1, "number_of_k8s_masters_no_etcd", 1,
		"number_of_k8s_masters_no_floating_ip", 1, "k8s_masters", Object{"m10": public, "m2": public, "m3": Object{}}))
	equal(t, "holders", holders(e, supplied...), list(master1, "demo-k8s-master-ne-1", "demo-k8s-m2", "demo-k8s-m10", ""))
	equal(t, "k8s_master_fips", built.JSON.Strs("k8s_master_fips"), supplied[:4])
	wantNo(t, built, `floatingips/`+e.FloatingIP(supplied[4]).ID()+`|POST .*/floatingips$`)
}

func TestUnsetEmptyAndNullListsAllocateOnce(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster())
	for _, empty := range []any{[]string{}, nil, "", "[]"} {
		e.Run(Cluster("k8s_master_fips", empty)).ChangesNothing()
	}
	equal(t, "holders", holders(e, addresses(e)...), list(master1))
}

func TestRemovingAHostMayNotShiftAnothersAddress(t *testing.T) {
	e := simulated(t)
	supplied, public := e.AllocateIPs(3), Object{"floating_ip": true}
	in := Cluster("k8s_master_fips", supplied, "k8s_masters", Object{"a": public, "b": public, "c": public})
	converge(t, e, in)
	in = in.With("k8s_masters", Object{"a": public, "c": public}, "remove_hosts", list("demo-k8s-b"))
	e.Run(in).Refuses("k8s_master_fips: [" + supplied[0] + ", " + supplied[2] + "]")
	converge(t, e, in.With("k8s_master_fips", list(supplied[0], supplied[2])))
	equal(t, "holders", holders(e, supplied...), list("demo-k8s-a", "", "demo-k8s-c"))
}

func TestAddingAHostMayNotShiftAnothersAddress(t *testing.T) {
	e := simulated(t)
	supplied, public := e.AllocateIPs(2), Object{"floating_ip": true}
	converge(t, e, Cluster("k8s_node_fips", supplied, "k8s_nodes", Object{"b": public}))
	in := Cluster("k8s_node_fips", supplied, "k8s_nodes", Object{"a": public, "b": public})
	e.Run(in).Refuses("k8s_node_fips: [" + supplied[1] + ", " + supplied[0] + "]")
	converge(t, e, in.With("k8s_node_fips", list(supplied[1], supplied[0])))
	equal(t, "holders", holders(e, supplied...), list("demo-k8s-node-b", "demo-k8s-node-a"))
}

func TestOtherAddressesOfTheProjectAreNeverTouched(t *testing.T) {
	e := simulated(t)
	attach(e, e.AllocateIPs(2)[0], strangersPort(e))
	before, wantUntouched := e.Census(), e.Watch(FloatingIPs, e.List(FloatingIPs)...)
	converge(t, e, Cluster(lb+"enabled", true))
	converge(t, e, Cluster(lb+"enabled", true, "number_of_k8s_nodes", 1))
	destroy(t, e, before)
	wantUntouched()
}

func TestAttachingWaitsForTheRoutersInterface(t *testing.T) {
	e := simulated(t)
	e.Always(Match(`add_router_interface$`), func(*Exchange) { time.Sleep(500 * time.Millisecond) })
	built := converge(t, e, Cluster("k8s_master_fips", e.AllocateIPs(1), "number_of_k8s_nodes", 1))
	built.Require(!slices.ContainsFunc(built.Requests, func(r Request) bool { return r.Status == http.StatusNotFound }), "no 404")
}

// A slot is one way for something to have a floating IP.
type slot struct {
	variable, owner string
	// with returns the input in which the owner has this address, or with "" any.
	with func(address string) Input
}

func (s slot) port(e *Env) Object {
	if s.owner == balancer {
		return e.Get(Ports, e.Named(LoadBalancers, balancer).Str("vip_port_id"))
	}
	return e.Named(Ports, s.owner)
}

func (s slot) address(e *Env) string {
	return e.One(FloatingIPs, "port_id", s.port(e).ID()).Str("floating_ip_address")
}

// inEverySlot runs a story for each slot, in a cluster that has no other.
func inEverySlot(t *testing.T, story func(*testing.T, *Env, slot)) {
	t.Parallel()
	private := Cluster("number_of_k8s_masters_no_floating_ip", 1)
	for _, s := range []slot{
		{"k8s_master_fips", master1, func(a string) Input { return Cluster("k8s_master_fips", strings.Fields(a)) }},
		{"bastion_fips", bastion1, func(a string) Input { return private.With("number_of_bastions", 1, "bastion_fips", strings.Fields(a)) }},
		{"k8s_node_fips", "demo-k8s-node-1", func(a string) Input {
			return private.With("number_of_k8s_nodes", 1, "k8s_node_fips", strings.Fields(a))
		}},
		{"reserved_floating_ip", "demo-k8s-node-a", func(a string) Input {
			return private.With("k8s_nodes", Object{"a": Object{"floating_ip": true, "reserved_floating_ip": a}})
		}},
		{lb + "public_ip", balancer, func(a string) Input { return private.With(lb+"enabled", true, lb+"public_ip", a) }},
	} {
		t.Run(s.variable, func(t *testing.T) { story(t, simulated(t), s) })
	}
}

func TestSuppliedAddressOutlivesTheClusterAndReturns(t *testing.T) {
	inEverySlot(t, func(t *testing.T, e *Env, s slot) {
		supplied := e.AllocateIPs(1)[0]
		for range 2 {
			wantNo(t, converge(t, e, s.with(supplied)), `POST .*/floatingips$`)
			equal(t, "address", s.address(e), supplied)
			destroy(t, e, Census{"floating_ips": 1})
		}
	})
}

func TestAllocatedAddressIsReleasedWithTheCluster(t *testing.T) {
	inEverySlot(t, func(t *testing.T, e *Env, s slot) {
		converge(t, e, s.with(""))
		sameSet(t, "addresses", addresses(e), s.address(e))
		destroy(t, e, nil)
	})
}

func TestUnusableAddressIsNeverSubstituted(t *testing.T) {
	inEverySlot(t, func(t *testing.T, e *Env, s slot) {
		supplied, stranger := e.AllocateIPs(3), strangersPort(e)
		attach(e, supplied[0], stranger)
		e.Run(s.with(supplied[0])).Refuses(s.variable, supplied[0], stranger.ID())

		e.Sim.ForwardPort(e.FloatingIP(supplied[1]).ID(), e.One(Routers).ID())
		e.Run(s.with(supplied[1])).Refuses(s.variable, supplied[1], "forwarding")

		twice := s.with(supplied[2]).With("k8s_masters", Object{"x": Object{"floating_ip": true, "reserved_floating_ip": supplied[2]}}, "number_of_k8s_masters", 1)
		e.Run(twice).Refuses(s.variable, supplied[2], "k8s_masters.x")

		elsewhere := e.Sim.AllocateFloatingIPs(e.Sim.AddProject("neighbour"), 1)[0]
		e.Run(s.with(elsewhere)).Refuses(s.variable, elsewhere)

		marked := e.Run(Cluster("cluster_name", "other")).Changes().JSON.Strs("k8s_master_fips")[0]
		attach(e, marked, nil)
		e.Run(s.with(marked)).Refuses(s.variable, marked, "other")
	})
}

func TestNewAddressReleasesAnAllocatedOneAndKeepsASuppliedOne(t *testing.T) {
	inEverySlot(t, func(t *testing.T, e *Env, s slot) {
		supplied := e.AllocateIPs(2)
		converge(t, e, s.with(""))
		for _, address := range supplied {
			wantServersLeftAlone(t, converge(t, e, s.with(address)))
			equal(t, "address", s.address(e), address)
			sameSet(t, "addresses", addresses(e), supplied...)
		}
	})
}

func TestListingAnAllocatedAddressMakesItTheUsers(t *testing.T) {
	inEverySlot(t, func(t *testing.T, e *Env, s slot) {
		converge(t, e, s.with(""))
		allocated := s.address(e)
		converge(t, e, s.with(allocated))
		equal(t, "address", s.address(e), allocated)
		destroy(t, e, Census{"floating_ips": 1})
	})
}

func TestDestroyKeepsAnAllocatedAddressThatItsInputLists(t *testing.T) {
	inEverySlot(t, func(t *testing.T, e *Env, s slot) {
		converge(t, e, s.with(""))
		e.Run(s.with(s.address(e)).With("state", "absent")).Changes()
		e.Run(Absent()).ChangesNothing()
		e.WantCensus(Census{"floating_ips": 1})
	})
}

func TestAllocatedAddressOnAStrangersPortIsKeptAndNamed(t *testing.T) {
	inEverySlot(t, func(t *testing.T, e *Env, s slot) {
		converge(t, e, s.with(""))
		taken := s.address(e)
		attach(e, taken, nil)
		attach(e, taken, strangersPort(e))
		e.Run(s.with("")).Succeeds().Warns(taken)
		e.Run(Absent()).Changes().Warns(taken)
		equal(t, "holders", holders(e, addresses(e)...), list("management"))
	})
}

func TestUnlistedAddressOnOurPortIsUsedAndNeverReleased(t *testing.T) {
	inEverySlot(t, func(t *testing.T, e *Env, s slot) {
		supplied := e.AllocateIPs(1)[0]
		converge(t, e, s.with(supplied))
		wantNo(t, converge(t, e, s.with("")), `^(POST|PUT|DELETE) .*/floatingips`) // it only makes a note
		destroy(t, e, Census{"floating_ips": 1})
	})
}

func TestAllocatedAddressReturnsToItsRecreatedOwner(t *testing.T) {
	inEverySlot(t, func(t *testing.T, e *Env, s slot) {
		in := s.with("")
		converge(t, e, in)
		allocated := s.address(e)
		if s.owner == balancer {
			e.Delete(LoadBalancers, e.One(LoadBalancers).ID())
		} else {
			e.Delete(Servers, e.Named(Servers, s.owner).ID())
			e.Delete(Ports, s.port(e).ID())
			in = in.With("replace_hosts", s.owner)
		}
		converge(t, e, in)
		equal(t, "address", s.address(e), allocated)
	})
}

func TestHostThatNoLongerWantsAnAddressReleasesIt(t *testing.T) {
	e := simulated(t)
	in := Cluster("number_of_k8s_masters", 1, "k8s_nodes", Object{"a": Object{"floating_ip": true}})
	converge(t, e, in)
	changed := converge(t, e, in.With("k8s_nodes", Object{"a": Object{"floating_ip": false}}))
	wantServersLeftAlone(t, changed)
	equal(t, "holders", holders(e, addresses(e)...), list(master1))
	equal(t, "no_floating", group(t, changed, "no_floating"), list("demo-k8s-node-a"))
}

func TestAddressesSwapBetweenAMasterAndTheLoadBalancer(t *testing.T) {
	e := simulated(t)
	built := converge(t, e, Cluster(lb+"enabled", true))
	masters, balancers := built.Host(master1).Str("floating_ip"), built.JSON.Obj("loadbalancer").Str("floating_ip")
	converge(t, e, Cluster(lb+"enabled", true, lb+"public_ip", masters, "k8s_master_fips", list(balancers)))
	equal(t, "holders", holders(e, balancers, masters), list(master1, "octavia-lb-"+e.One(LoadBalancers).ID()))
	destroy(t, e, Census{"floating_ips": 2})
}

func TestAllocatedAddressThatIsListedAsASpareIsNotReleased(t *testing.T) {
	e := simulated(t)
	allocated, supplied := converge(t, e, Cluster()).Host(master1).Str("floating_ip"), e.AllocateIPs(1)[0]
	converge(t, e, Cluster("number_of_k8s_masters", 1, "k8s_master_fips", list(supplied, allocated)))
	equal(t, "holders", holders(e, supplied, allocated), list(master1, ""))
	destroy(t, e, Census{"floating_ips": 2})
}

func TestAddressThatTheUserSwappedInByHandStays(t *testing.T) {
	inEverySlot(t, func(t *testing.T, e *Env, s slot) {
		converge(t, e, s.with(""))
		supplied := e.AllocateIPs(1)[0]
		attach(e, s.address(e), nil)
		attach(e, supplied, s.port(e))
		converge(t, e, s.with(""))
		sameSet(t, "addresses", addresses(e), supplied)
		equal(t, "address", s.address(e), supplied)
	})
}

func TestAddressOfAnotherExternalNetworkIsRefused(t *testing.T) {
	e := simulated(t)
	second := addExternalNetwork(e, "second")
	address := e.Create(FloatingIPs, Object{"floating_network_id": second.ID()}).Str("floating_ip_address")
	e.Run(Cluster("external_net", "public", "k8s_master_fips", address)).Refuses(address, "second")
	e.Run(Cluster("external_net", "public", "floatingip_pool", "second")).Refuses("floatingip_pool", "second")
}
