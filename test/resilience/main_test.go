// Package resilience tests what Berth does when the cloud, the network or its own machine misbehaves.
package resilience

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"berth/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type (
	env    = harness.Env
	input  = harness.Input
	object = harness.Object
)

const (
	withLB = "k8s_master_loadbalancer_enabled"
	office = "192.0.2.0/24" // the range that harness.Cluster admits
	master = "demo-k8s-master-1"
)

// withoutLB is what harness.Cluster builds, and oneOfEach what everyKind builds.
var (
	withoutLB = harness.Census{
		"networks": 1, "subnets": 1, "routers": 1, "security_groups": 2, "ports": 2, "floating_ips": 1, "keypairs": 1, "servers": 1, "notes": 1,
	}
	oneOfEach = harness.Census{
		"networks": 1, "subnets": 1, "routers": 1, "security_groups": 2, "ports": 3, "floating_ips": 2, "keypairs": 1, "servers": 1, "notes": 1,
		"server_groups": 1, "volumes": 1, "load_balancers": 1, "listeners": 1, "pools": 1, "monitors": 1,
	}
)

// everyKind is the smallest cluster that has every kind of resource.
func everyKind() input {
	return harness.Cluster(withLB, true, "master_root_volume_size_in_gb", 10, "master_server_group_policy", "soft-anti-affinity")
}

// each runs the cases as parallel subtests.
func each[T any](t *testing.T, cases map[string]T, test func(*testing.T, T)) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

// lifeCycle creates the cluster, finds it unchanged and destroys it. It returns the first run.
func lifeCycle(e *env, in input) *harness.Result {
	before := e.Picture()
	created := e.Run(in).Changes()
	e.Run(in).ChangesNothing()
	e.Run(in.With("state", "absent")).Changes()
	e.WantPicture(before)
	return created
}

// sent returns the resource, or the resources, in a request's body.
func sent(r harness.Request) []object {
	var body object
	_ = json.Unmarshal(r.Body, &body)
	for key := range body {
		if one := body.Obj(key); one != nil && key != "os:scheduler_hints" {
			return []object{one}
		} else if several := body.Objs(key); len(several) > 0 {
			return several
		}
	}
	return []object{{}}
}

const lockPrefix = "berth-lock:"

func namesLock(r harness.Request) bool { return strings.HasPrefix(sent(r)[0].Str("name"), lockPrefix) }

func isRenewal(r harness.Request) bool { return r.Method == http.MethodPut && namesLock(r) }

func locks(e *env) []object {
	return slices.DeleteFunc(e.List(harness.SecurityGroups), func(group object) bool { return !strings.HasPrefix(group.Str("name"), lockPrefix) })
}

var chance = regexp.MustCompile(`/[0-9a-f-]{32,36}|/berth-.*|/v[23][.0-9]*|/lbaas`)

// kindOf names a write in a way that is the same from run to run, such as "POST network.ports".
func kindOf(r harness.Request) string {
	if namesLock(r) {
		return r.Method + " lock"
	}
	return r.Method + " " + strings.ReplaceAll(chance.ReplaceAllString(r.Path, "")[1:], "/", ".")
}

func ofKind(kind string) harness.Matcher {
	return func(r harness.Request) bool { return r.IsWrite() && kindOf(r) == kind }
}

// addLookAlikes fills the project with what others own and a careless match
// would take for the cluster's. It returns their IDs.
func addLookAlikes(e *env) []string {
	const sibling = "berth/v1 cluster=demo-2"
	subnet := e.AddNetwork("demo-network", "10.8.0.0/24")
	router, port := e.AddRouter("demo-router", subnet), e.AddPort(master, subnet)
	ids := []string{subnet.Str("network_id")}
	for _, o := range []object{
		subnet, router, port,
		e.Create(harness.SecurityGroups, object{"name": "demo-k8s"}),
		e.Create(harness.SecurityGroups, object{"name": "demo-k8s-master", "description": sibling}),
		e.Create(harness.FloatingIPs, object{"floating_network_id": e.PublicNetwork(), "port_id": port.ID()}),
		e.Create(harness.FloatingIPs, object{"floating_network_id": e.PublicNetwork(), "description": sibling + " slot=" + master}),
		e.Create(harness.ServerGroups, object{"name": "berth:demo-2:master", "policies": []string{"affinity"}}),
		e.Create(harness.Volumes, object{"name": master, "size": 10, "metadata": object{"berth": sibling, "berth_host": master}}),
		e.Create(harness.LoadBalancers, object{"name": "demo-api-loadbalancer", "vip_subnet_id": subnet.ID()}),
		e.AddServer("demo-2-k8s-master-1", port),
	} {
		ids = append(ids, o.ID())
	}
	return ids
}

// wantNoWriteTo fails if any write so far has named one of the IDs.
func wantNoWriteTo(t harness.T, e *env, ids []string) {
	t.Helper()
	for _, r := range e.Gate.Log() {
		if r.IsWrite() && slices.ContainsFunc(ids, func(id string) bool { return strings.Contains(r.Path+string(r.Body), id) }) {
			t.Errorf("a write names somebody else's resource: %s", r)
		}
	}
}
