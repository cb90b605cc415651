package resilience

// A list that could not be read is not empty, and what a run has made or seen has not vanished because one list lacks it.

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"berth/contrib/simcloud"
	"berth/test/harness"
)

func proxyPage(status int) harness.Hook {
	return func(x *harness.Exchange) {
		x.Reply(status, "<html><body><h1>"+http.StatusText(status)+"</h1></body></html>")
	}
}

func TestProxysPageForTheFloatingIPsIsNotACloudWithoutThem(t *testing.T) {
	each(t, map[string]int{"403": http.StatusForbidden, "404": http.StatusNotFound}, func(t *testing.T, status int) {
		e := harness.Simulated(t)
		in := harness.Cluster("number_of_k8s_nodes_no_floating_ip", 1)
		built := e.Run(in).Changes()
		list := harness.Match("GET .*/floatingips$")
		e.Once(list, 1, proxyPage(status))
		wantSameInventory(e.Run(in).ChangesNothing(), built)

		e.Always(list, proxyPage(status))
		for _, in := range []input{in, in.With("inventory_only", true), harness.Absent()} {
			e.Run(in).Refuses("Neutron", http.StatusText(status))
		}
	})
}

func wantSameInventory(r, want *harness.Result) {
	r.Require(r.JSON.Obj("inventory").String() == want.JSON.Obj("inventory").String(), "the inventory %s", want.JSON.Obj("inventory"))
}

func TestUnreadServerGroupsKeepNoMasterOutOfItsGroup(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	in := harness.Cluster("master_server_group_policy", "anti-affinity")
	e.Run(in).Changes()
	in, list := in.With("number_of_k8s_masters", 3), harness.Match("GET .*/os-server-groups$")
	e.Always(list, proxyPage(http.StatusNotFound))
	e.Run(in).Refuses("Nova", "404")
	e.Once(list, 3, proxyPage(http.StatusNotFound)) // in the look under the lock
	r := e.Run(in).Changes()
	r.Require(len(e.One(harness.ServerGroups).Strs("members")) == 3, "three masters in one group")
}

func TestOctaviasListsMayLag(t *testing.T) {
	e := vendor(t, "lagging-octavia")
	in := harness.Cluster(withLB, true)
	built := e.Run(in).Changes()
	built.Require(len(built.Matching(ofKind("POST load-balancer.loadbalancers"))) == 1, "one load balancer")
	for range 6 { // while the lists catch up, step by step
		wantSameInventory(e.Run(in).ChangesNothing(), built)
		time.Sleep(300 * time.Millisecond)
	}
	e.Run(in.With("number_of_k8s_masters", 3)).Changes()
	e.Run(harness.Absent()).Changes()
	e.Until("the lists to catch up", func() bool { return len(e.List(harness.LoadBalancers)) == 0 })
	e.WantCensus(nil)
}

// One kind of list never shows what is the cluster's.
func TestWhatARunHasMadeIsNotMadeAgainBecauseAListLacksIt(t *testing.T) {
	lists := map[string]string{}
	for key := range strings.FieldsSeq("networks subnets routers ports security_groups floatingips servers server_groups volumes loadbalancers members") {
		lists[key] = key
	}
	each(t, lists, func(t *testing.T, key string) {
		e := harness.Simulated(t)
		e.Always(harness.Match("^GET "), without(key, func(o object) bool { return key == "members" || strings.Contains(o.String(), "berth") }))
		e.Run(everyKind()).Changes()
		e.WantCensus(oneOfEach)
	})
}

// without is a hook that leaves some items out of a list.
func without(key string, drop func(object) bool) harness.Hook {
	return func(x *harness.Exchange) {
		var body object
		_ = json.Unmarshal(x.Commit().Body.Bytes(), &body)
		if _, isList := body[key].([]any); isList {
			x.Reply(http.StatusOK, object{key: append([]object{}, slices.DeleteFunc(body.Objs(key), drop)...)}.String())
		}
	}
}

func TestShortListChangesNothingThatRuns(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	in, everything := harness.Cluster(withLB, true), func(object) bool { return true }
	built := e.Run(in).Changes()
	e.Always(harness.Match("GET .*/networks$"), without("networks", func(o object) bool { return o.Bool("router:external") }))
	wantSameInventory(e.Run(in).ChangesNothing(), built)

	for _, owner := range []string{master, "demo-api-loadbalancer"} {
		e.Once(harness.Match("GET .*/floatingips$"), 1, without("floatingips", func(o object) bool { return strings.HasSuffix(o.Str("description"), owner) }))
		wantSameInventory(e.Command("inventory", "--cluster-name", "demo", "--json").Succeeds(), built)
	}
	e.Once(func(r harness.Request) bool { return r.Query.Has("device_owner") }, 2, without("ports", everything))
	e.Run(harness.Absent()).Changes()
	e.WantCensus(nil)
}

func TestDestroyThatMayNotLookDoesNotPassForComplete(t *testing.T) {
	each(t, map[string]string{"volumes": "GET /volume/", "server groups": "GET .*/os-server-groups$"}, func(t *testing.T, reads string) {
		e := harness.Simulated(t)
		e.Always(ofKind("POST compute.servers"), harness.Answer(http.StatusBadRequest))
		e.Run(everyKind()).Fails()
		e.Always(harness.Match(reads), proxyPage(http.StatusForbidden))
		r := e.Run(harness.Absent()).Fails("left behind", "403")
		r.Require(len(e.List(harness.Networks)) == 0, "the rest gone")
		e.Heal()
		e.Run(harness.Absent()).Changes()
		e.WantCensus(nil)
	})
}

func TestProxysPageIsNoReasonToGoWithoutTheLock(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.Always(ofKind("POST lock"), proxyPage(http.StatusNotFound))
	e.Run(harness.Cluster()).Fails("taking the lock")
	e.WantCensus(nil)
	e.Once(ofKind("POST lock"), 1, proxyPage(http.StatusForbidden))
	r := e.Run(harness.Cluster()).Changes()
	r.Require(len(r.JSON.Strs("warnings")) == 0, "no warning")
}

func TestLiveLockOutlastsWrongClocks(t *testing.T) {
	type cloud struct {
		profile simcloud.Profile
		skew    time.Duration // of the cloud's own clock
		date    []string      // the replies' Date header
	}
	each(t, map[string]cloud{
		"no timestamps":                 {profile: simcloud.Profile{NoTimestamps: true}},
		"no date, and the clock is off": {skew: -time.Hour},
		"a proxy's date is ahead":       {date: []string{time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}},
	}, func(t *testing.T, c cloud) {
		e := harness.Vendor(t, c.profile)
		e.Sim.Advance(c.skew)
		reached, resumed := make(chan struct{}), make(chan struct{})
		var looks atomic.Int64
		e.Gate.SetHook(func(x *harness.Exchange) {
			if ofKind("POST network.networks")(x.Request) && looks.Load() == 0 {
				close(reached)
				<-resumed
			}
			if harness.Match("GET .*/security-groups/")(x.Request) {
				x.Commit().Header()["Date"] = c.date
				looks.Add(1)
			}
		})
		first := e.Start(harness.Cluster())
		await(t, reached, first)
		live := locks(e)[0].ID()
		second := e.Start(harness.Cluster())
		e.Until("the second run to judge the lock", func() bool { return looks.Load() > 3 || e.Get(harness.SecurityGroups, live) == nil })
		survived := e.Get(harness.SecurityGroups, live) != nil
		close(resumed)
		first.Wait().Require(survived, "the live lock left alone").Changes()
		second.Wait().Succeeds()
		e.WantCensus(withoutLB)
	})
}

func TestDeadLockWithNoTimestampExpiresByBeingWatched(t *testing.T) {
	e := vendor(t, "no-timestamps")
	e.Once(ofKind("POST network.subnets"), 1, e.KillAfter)
	e.Run(harness.Cluster())
	e.Run(harness.Cluster()).Changes()
	e.WantCensus(withoutLB)
}

func TestLimitThatNovaDoesNotEnforceStopsNothing(t *testing.T) {
	e := vendor(t, "unified-limits")
	lifeCycle(e, everyKind())
	e.SetQuota("instances", 2)
	e.Run(harness.Cluster("number_of_k8s_masters", 3)).Refuses("instances", numbers(3, 0, 2))
}

func TestTakenAddressIsSeenWhateverElseTheRunDoes(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	const stays, goes = "demo-k8s-node-nf-1", "demo-k8s-node-nf-2"
	ip := e.Run(harness.Cluster("number_of_k8s_nodes_no_floating_ip", 2)).Changes().Host(stays).Str("ip")
	e.Delete(harness.Ports, e.Named(harness.Ports, stays).ID())
	e.Create(harness.Ports, object{"network_id": e.One(harness.Networks).ID(), "fixed_ips": []object{{"ip_address": ip}}})
	r := e.Run(harness.Cluster("number_of_k8s_nodes_no_floating_ip", 1, "remove_hosts", goes)).Changes().Warns(stays, ip, "no longer free")
	r.Require(r.Host(stays).Str("ip") != ip, "another address")
}

func TestOutageOfAServiceThatTheClusterDoesNotUseStopsNoInventory(t *testing.T) {
	each(t, map[string]string{"Cinder": " /volume/", "Octavia": " /load-balancer/"}, func(t *testing.T, service string) {
		e := harness.Simulated(t)
		built := e.Run(harness.Cluster()).Changes()
		e.Always(harness.Match(service), harness.Answer(http.StatusServiceUnavailable))
		wantSameInventory(e.Command("inventory", "--cluster-name", "demo", "--json").Succeeds(), built)
		wantSameInventory(e.Run(harness.Cluster()).ChangesNothing(), built)
	})
}

func TestRoutersMayBeForbiddenToAClusterOnAProviderNetwork(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.AddNetwork("provider", "10.8.0.0/24")
	e.Always(harness.Match("GET .*/(routers|floatingips)$"), harness.Answer(http.StatusForbidden))
	in := harness.Cluster("use_existing_network", true, "network_name", "provider")
	e.Run(in).Refuses("403", "without floating IPs")
	lifeCycle(e, in.With("number_of_k8s_masters_no_floating_ip", 1))
}
