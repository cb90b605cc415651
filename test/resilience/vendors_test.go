package resilience

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"berth/contrib/simcloud"
	"berth/test/harness"
)

var everyone = []string{"0.0.0.0/0"}

// noFirewall accepts public hosts on a cloud that has port security off and forbids the setting.
var noFirewall = []any{"k8s_allowed_remote_ips", everyone, "port_security_enabled", false, "force_null_port_security", true}

func vendor(t *testing.T, name string) *env {
	t.Helper()
	t.Parallel()
	profile, known := simcloud.Profiles[name]
	if !known {
		t.Fatalf("there is no profile %s", name)
	}
	return harness.Vendor(t, profile)
}

// admitted returns the ranges that the master's security groups let reach the API.
func admitted(e *env) (ranges []string) {
	for _, group := range e.Named(harness.Ports, master).Strs("security_groups") {
		for _, rule := range e.List(harness.Rules, "security_group_id", group, "direction", "ingress") {
			if rule["protocol"] == nil || rule.Int("port_range_min") <= 6443 && 6443 <= rule.Int("port_range_max") {
				ranges = append(ranges, rule.Str("remote_ip_prefix"))
			}
		}
	}
	return ranges
}

func TestQueensOctavia(t *testing.T) {
	e := vendor(t, "queens")
	in := harness.Cluster(withLB, true)
	e.Run(in).Refuses("master_allowed_remote_ips", "0.0.0.0/0")
	lifeCycle(e, in.With("k8s_master_loadbalancer_private", true))

	in = in.With("master_allowed_remote_ips", everyone)
	e.Run(in.With("k8s_master_loadbalancer_flavor", "big")).Refuses("k8s_master_loadbalancer_flavor")
	r := lifeCycle(e, in)
	r.Require(r.JSON.Obj("loadbalancer").Str("provider") == "octavia", "the provider octavia")
}

func TestOVN(t *testing.T) {
	e := vendor(t, "ovn")
	in := harness.Cluster(withLB, true)
	e.Run(in.With("k8s_master_loadbalancer_provider", "amphora")).Refuses("amphora", "ovn")
	e.Run(in.With("k8s_master_loadbalancer_monitor", "readyz")).Refuses("k8s_master_loadbalancer_monitor")
	r := e.Run(in).Changes()
	r.Require(e.One(harness.Pools).Str("lb_algorithm") == "SOURCE_IP_PORT", "OVN's algorithm")
	r.Require(len(r.Matching(func(r harness.Request) bool { return r.Status >= 400 })) == 0, "no refused request")
	// The masters see the client's own address, so it is their firewall that must tell clients apart.
	ranges := admitted(e)
	r.Require(slices.Contains(ranges, office) && !slices.Contains(ranges, everyone[0]), "only the office admitted, not %v", ranges)
	e.Run(in).ChangesNothing()
	e.Run(harness.Absent()).Changes()
	e.WantCensus(nil)
}

func TestNoOctavia(t *testing.T) {
	e := vendor(t, "no-octavia")
	e.Run(harness.Cluster(withLB, true)).Refuses(withLB, "Octavia")
	lifeCycle(e, everyKind().Without(withLB))
}

func TestOctaviaForbiddenToThisUser(t *testing.T) {
	e := vendor(t, "plain")
	e.Always(harness.Match(" /load-balancer/v2"), harness.Answer(http.StatusForbidden))
	e.Run(harness.Cluster(withLB, true)).Refuses("load-balancer_member")
	lifeCycle(e, harness.Cluster())
}

func TestNoCinder(t *testing.T) {
	e := vendor(t, "no-cinder")
	e.Run(everyKind()).Refuses("root_volume_size_in_gb", "Cinder")
	lifeCycle(e, harness.Cluster(withLB, true))
}

func TestNoRouters(t *testing.T) {
	e := vendor(t, "no-routers")
	e.Run(harness.Cluster()).Refuses("use_existing_network")
	in := harness.Cluster("use_neutron", 0, "network_name", "provider", "number_of_k8s_masters_no_floating_ip", 1, "number_of_k8s_nodes_no_floating_ip", 1)
	in = in.With("config_drive", true) // that network has no DHCP
	e.Run(in.With("number_of_bastions", 1, "_ansible_check_mode", true)).Changes().Warns("floating IP")
	e.Run(in.With("number_of_bastions", 1, "bastion_fips", []string{"127.77.1.1"})).Refuses("127.77.1.1")
	r := e.Run(in).Changes()
	host := r.Host("demo-k8s-master-nf-1")
	r.Require(strings.HasPrefix(host.Str("ip"), "127.79.") && host.Str("floating_ip") == "", "a host on the provider's network alone")
	e.WantCensus(harness.Census{"security_groups": 3, "ports": 2, "keypairs": 1, "servers": 2, "notes": 1})
	e.Run(in).ChangesNothing()
	e.Run(harness.Absent()).Changes()
	e.WantCensus(nil)
}

func TestPortSecurityOffAndForbidden(t *testing.T) {
	e := vendor(t, "no-port-security")
	e.AddRouter("theirs", e.AddNetwork("theirs", "10.8.0.0/24"))
	in := harness.Cluster("use_existing_network", true, "network_name", "theirs", "k8s_allowed_address_pairs", []string{"10.233.0.0/18"})
	e.Run(in).Refuses("master_allowed_remote_ips", "port security")
	lifeCycle(e, in.With(noFirewall...)).Warns("port security")
}

// Only the new network shows that this cloud has port security off.
func TestPortSecurityOffOnANewNetwork(t *testing.T) {
	e := vendor(t, "no-port-security")
	r := e.Run(harness.Cluster()).Fails("port security")
	r.Require(len(e.List(harness.Servers)) == 0, "no unprotected server")
	_, done, _ := strings.Cut(r.Message(), "\nDone: ")
	done, _, _ = strings.Cut(done, "\n")
	r.Require(strings.Contains(done, "create network "+e.One(harness.Networks).Str("name")), "the network among what is done")
	e.Run(harness.Absent()).Succeeds()
	lifeCycle(e, harness.Cluster(noFirewall...)).Warns("port security")
}

func TestPortSecurityIsNotSentUnlessAskedFor(t *testing.T) {
	e := vendor(t, "plain")
	e.Always(func(r harness.Request) bool { return strings.Contains(string(r.Body), "port_security_enabled") }, harness.Answer(http.StatusForbidden))
	lifeCycle(e, harness.Cluster())
	lifeCycle(e, harness.Cluster("port_security_enabled", true, "force_null_port_security", true))
}

// A neighbouring cluster and look-alikes fill the lists, so that a filter or a page that is trusted does harm.
func TestListsThatCannotBeTrusted(t *testing.T) {
	each(t, map[string]simcloud.Profile{
		"tiny pages":      simcloud.Profiles["tiny-pages"],
		"filters ignored": simcloud.Profiles["no-filters"],
		"both":            {PageSize: 2, IgnoreFilters: true},
	}, func(t *testing.T, profile simcloud.Profile) {
		e := harness.Vendor(t, profile)
		e.Always(harness.Match("/tags"), harness.Answer(http.StatusNotFound))
		lookAlikes := addLookAlikes(e)
		in := everyKind().With("number_of_k8s_masters", 3)
		e.Run(in.With("cluster_name", "other", "subnet_cidr", "10.9.0.0/24")).Changes()
		r := lifeCycle(e, in)
		r.Require(len(r.JSON.Objs("hosts")) == 3, "three hosts")
		wantNoWriteTo(t, e, lookAlikes)
	})
}

func TestListStartsOverWhenItsMarkerIsDeleted(t *testing.T) {
	each(t, map[string]int{"servers/detail": http.StatusBadRequest, "floatingips": http.StatusNotFound}, func(t *testing.T, status int) {
		e := harness.Vendor(t, simcloud.Profile{PageSize: 2})
		in := harness.Cluster("number_of_k8s_masters", 3)
		e.Run(in).Changes()
		_, list, _ := strings.Cut(t.Name(), "/")
		refused := atomic.Bool{}
		e.Gate.SetHook(func(x *harness.Exchange) {
			if strings.HasSuffix(x.Path, list) && x.Query.Has("marker") && !refused.Swap(true) {
				x.Answer(status)
			}
		})
		r := e.Run(in).ChangesNothing()
		r.Require(refused.Load() && len(r.JSON.Strs("k8s_master_fips")) == 3, "all three masters and addresses, in spite of a refused page")
	})
}

func TestNextLinkToAnotherHostIsNotFollowed(t *testing.T) {
	t.Parallel()
	var followed atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { followed.Store(true) }))
	defer elsewhere.Close()
	e := harness.Vendor(t, simcloud.Profile{PageSize: 2, LinkBase: elsewhere.URL})
	r := lifeCycle(e, everyKind().With("number_of_k8s_masters", 3))
	r.Require(!followed.Load(), "no request to the other host")
}

func TestPageThatRepeatsIsAnError(t *testing.T) {
	e := vendor(t, "plain")
	page := object{"networks": []object{{"id": "a"}}, "networks_links": []object{{"rel": "next", "href": e.Endpoint.URL + harness.Networks.Path + "?marker=a"}}}
	e.Always(harness.Match("GET .*/networks$"), func(x *harness.Exchange) { x.Reply(http.StatusOK, page.String()) })
	e.Run(harness.Cluster()).Refuses("page", "networks")
}

func TestRateLimit(t *testing.T) {
	t.Parallel()
	e := harness.Vendor(t, simcloud.Profile{RequestsPerSecond: 8}) // fewer than one observation sends at once
	r := lifeCycle(e, everyKind())
	r.Require(slices.ContainsFunc(e.Gate.Log(), func(r harness.Request) bool { return r.Status == http.StatusTooManyRequests }), "the limit to have been met")
}

func TestTokenExpiresAgainAndAgain(t *testing.T) {
	r := lifeCycle(vendor(t, "expiring-token"), everyKind())
	r.Require(len(r.Matching(harness.Match("POST /identity"))) > 1, "more than one login")
}

func TestTokenExpiresWhileTheLoadBalancerIsBuilt(t *testing.T) {
	e := vendor(t, "plain")
	e.Once(ofKind("POST load-balancer.loadbalancers"), 1, func(x *harness.Exchange) {
		x.Commit()
		e.Sim.ExpireTokens()
	})
	r := e.Run(everyKind()).Changes()
	r.Require(len(r.Matching(harness.Match("POST /identity"))) == 2, "one new login")
	e.WantCensus(oneOfEach)
}

func TestDefaultSecurityGroupPlaysNoPart(t *testing.T) {
	t.Parallel()
	var rules [][]string
	for _, wideOpen := range []bool{true, false} {
		e := harness.Simulated(t)
		group := e.Named(harness.SecurityGroups, "default")
		for _, rule := range group.Objs("security_group_rules") {
			e.Delete(harness.Rules, rule.ID())
		}
		if wideOpen {
			e.Create(harness.Rules, object{"security_group_id": group.ID(), "direction": "ingress", "remote_ip_prefix": everyone[0]})
		}
		r := e.Run(harness.Cluster(withLB, true)).Changes()
		ranges := slices.Sorted(slices.Values(admitted(e)))
		r.Require(slices.Contains(ranges, "10.0.0.0/24"), "the amphorae's subnet among %v", ranges)
		rules = append(rules, ranges)
	}
	if !slices.Equal(rules[0], rules[1]) {
		t.Errorf("the API admits %v with an open default group, and %v with an empty one", rules[0], rules[1])
	}
}
