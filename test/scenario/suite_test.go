// Package scenario tells stories of what operators do, against the real binary.
// A test that starts with AnyCloud also runs on the lab, with BERTH_TEST_LAB=1.
package scenario

import (
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"berth/contrib/simcloud"
	. "berth/test/harness"

	"go.yaml.in/yaml/v3"
)

func TestMain(m *testing.M) {
	if !OnLab() { // there the cloud's CPU is the limit; here the tests mostly wait
		_ = flag.Set("test.parallel", "8")
	}
	Main(m)
}

const (
	master1, master2, master3 = "demo-k8s-master-1", "demo-k8s-master-2", "demo-k8s-master-3"
	worker1, worker2          = "demo-k8s-node-nf-1", "demo-k8s-node-nf-2"
	bastion1                  = "demo-bastion-1"
	balancer                  = "demo-api-loadbalancer"

	// lb starts the names of the load balancer's variables.
	lb = "k8s_master_loadbalancer_"
	// office is the range that Cluster lets in.
	office = "192.0.2.0/24"
)

var everyone = list("0.0.0.0/0")

func vendor(t *testing.T, profile simcloud.Profile) *Env {
	t.Helper()
	t.Parallel()
	return Vendor(t, profile)
}

func simulated(t *testing.T) *Env {
	t.Helper()
	t.Parallel()
	return Simulated(t)
}

func anyCloud(t *testing.T) *Env {
	t.Helper()
	t.Parallel()
	return AnyCloud(t)
}

func list(items ...string) []string { return items }

// converge wants one run to do all that the input needs, and returns that run.
func converge(t *testing.T, e *Env, in Input) *Result {
	t.Helper()
	first := e.Run(in).Changes()
	second := e.Run(in).ChangesNothing()
	second.Require(len(second.JSON.Objs("drift")) == 0, "no drift")
	equal(t, "the second run's inventory", second.JSON["inventory"], first.JSON["inventory"])
	return first
}

// destroy wants one run, given only the cluster's name, to leave just this.
func destroy(t *testing.T, e *Env, left Census) {
	t.Helper()
	e.Run(Absent()).Changes()
	e.WantCensus(left)
}

func equal(t *testing.T, what string, have, want any) {
	t.Helper()
	if !reflect.DeepEqual(have, want) {
		t.Errorf("%s: have %v, want %v", what, have, want)
	}
}

func sameSet(t *testing.T, what string, have []string, want ...string) {
	t.Helper()
	equal(t, what, slices.Sorted(slices.Values(have)), slices.Sorted(slices.Values(want)))
}

func contains(t *testing.T, what, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%s lacks %q:\n%s", what, phrase, text)
		}
	}
}

// has wants the object to have at least these attributes.
func has(t *testing.T, o, want Object) {
	t.Helper()
	for key, value := range want {
		equal(t, key+" of "+o.Str("name"), Object{key: o[key]}.String(), Object{key: value}.String())
	}
}

func pluck(objects []Object, key string) (values []string) {
	for _, o := range objects {
		values = append(values, o.Str(key))
	}
	return values
}

func fixedIP(port Object) string { return port.Objs("fixed_ips")[0].Str("ip_address") }

func addresses(e *Env) []string { return pluck(e.List(FloatingIPs), "floating_ip_address") }

func holders(e *Env, addresses ...string) (names []string) {
	for _, address := range addresses {
		names = append(names, e.Holder(address))
	}
	return names
}

// attach puts a floating IP on a port, or with a nil port takes it off.
func attach(e *Env, address string, port Object) {
	e.Update(FloatingIPs, e.FloatingIP(address).ID(), Object{"port_id": port["id"]})
}

// strangersPort makes a port on a routed network that is no cluster's.
func strangersPort(e *Env) Object {
	subnet := e.AddNetwork("management", "172.16.0.0/24")
	e.AddRouter("management", subnet)
	return e.AddPort("management", subnet)
}

func members(e *Env) Kind { return Members(e.One(Pools).ID()) }

// wantMembers wants the pool to hold the fixed addresses of just these hosts.
func wantMembers(t *testing.T, e *Env, hosts ...string) {
	t.Helper()
	var want []string
	for _, host := range hosts {
		want = append(want, fixedIP(e.Named(Ports, host)))
	}
	sameSet(t, "the pool's members", pluck(e.List(members(e)), "address"), want...)
}

// rules spells a security group's rules of one direction, like "tcp 22-22 192.0.2.0/24".
func rules(e *Env, group, direction string) (spelled []string) {
	for _, rule := range e.Named(SecurityGroups, group).Objs("security_group_rules") {
		protocol, remote := rule.Str("protocol"), rule.Str("remote_ip_prefix")
		switch {
		case rule.Str("direction") != direction:
			continue
		case rule.Str("remote_group_id") != "":
			remote = rule.Str("ethertype") + " group"
		case remote == "":
			remote = map[string]string{"IPv4": "0.0.0.0/0", "IPv6": "::/0"}[rule.Str("ethertype")]
		}
		if rule["port_range_min"] != nil {
			protocol += fmt.Sprintf(" %d-%d", rule.Int("port_range_min"), rule.Int("port_range_max"))
		}
		spelled = append(spelled, strings.TrimSpace(protocol+" "+remote))
	}
	return spelled
}

func wantNo(t *testing.T, r *Result, pattern string) {
	t.Helper()
	r.Require(len(r.Matching(Match(pattern))) == 0, "no request like %s", pattern)
}

func wantServersLeftAlone(t *testing.T, r *Result) {
	t.Helper()
	wantNo(t, r, `^(POST .*/servers(/.*/action)?|DELETE .*/servers/[^/]*)$`)
}

// wantOrder wants requests of both patterns, with all of the first before any of the second.
func wantOrder(t *testing.T, r *Result, first, second string) {
	t.Helper()
	at := slices.IndexFunc(r.Requests, Match(second))
	r.Require(at > 0 && slices.ContainsFunc(r.Requests[:at], Match(first)) && !slices.ContainsFunc(r.Requests[at:], Match(first)), "%s before %s", first, second)
}

func inventory(r *Result) Object { return r.JSON.Obj("inventory").Obj("all") }

func hostVars(r *Result, host string) Object { return inventory(r).Obj("hosts").Obj(host) }

// group returns an inventory group's hosts in their order, which decoding into a map would lose.
func group(t *testing.T, r *Result, name string) (hosts []string) {
	t.Helper()
	var result struct {
		Inventory struct {
			All struct {
				Children map[string]struct{ Hosts yaml.Node }
			}
		}
	}
	r.Require(yaml.Unmarshal([]byte(r.Stdout), &result) == nil, "an inventory")
	for pair := range slices.Chunk(result.Inventory.All.Children[name].Hosts.Content, 2) {
		hosts = append(hosts, pair[0].Value)
	}
	return hosts
}
