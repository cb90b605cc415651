package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"berth/internal/spec"
)

func TestTableComparesMediansWithThePeersBest(t *testing.T) {
	var samples []sample
	add := func(cluster, contender string, seconds, megabytes float64, requests int) {
		samples = append(samples, sample{cluster, "create", contender, usage{Seconds: seconds, PeakMB: megabytes}, requests})
	}
	add("small", berthName, 90, 20, 50)
	add("small", shippedName, 120, 100, 200)
	add("small", tunedName, 80, 110, 300)
	add("small", berthName, 30, 20, 50)
	add("small", tunedName, 100, 110, 300)
	add("small", berthName, 20, 20, 50)
	add("small, maps", berthName, 0.5, 21, 9)
	want := `| Cluster | Phase | berth | shipped | tuned | Runs | Faster | Fewer requests | Less memory |
|---|---|---|---|---|---|---|---|---|
| small | create | 30.0 s, 50 req, 20 MB | 120.0 s, 200 req, 100 MB | 90.0 s, 300 req, 110 MB | 3, 1, 2 | 3.00x | 4.00x | 5.00x |
| small, maps | create | 0.50 s, 9 req, 21 MB |  |  | 1, 0, 0 |  |  |  |
`
	if got := table(samples); !strings.HasPrefix(got, want) {
		t.Error(got)
	}
}

func TestBerthsOtherInterfacesAreNoPeers(t *testing.T) {
	got := table([]sample{{"small", "create", berthName, usage{Seconds: 1}, 1}, {"small", "create", playbookName, usage{Seconds: 2}, 1}})
	if !strings.HasPrefix(got, "| Cluster | Phase | berth | playbook | Runs |\n") {
		t.Error(got)
	}
}

func TestTimelineFoldsEachWait(t *testing.T) {
	requests, err := readRequests(strings.NewReader(`
		{"t": 101, "ms": 100, "port": 1, "method": "GET", "path": "/lbs/0a1b2c3d-0000-4000-8000-000000000001", "status": 200}
		{"t": 100, "ms": 1500, "port": 1, "method": "POST", "path": "/lbs", "status": 201}
		{"t": 102, "ms": 50, "port": 2, "method": "POST", "path": "/servers", "status": 429}
		{"t": 103, "ms": 200, "port": 1, "method": "GET", "path": "/lbs/0a1b2c3d-0000-4000-8000-000000000001?x=1", "status": 200}
		{"t": 104, "ms": 100, "port": 1, "method": "POST", "path": "/pools", "status": 201}
		{"t": 105, "ms": 100, "port": 1, "method": "GET", "path": "/lbs/0a1b2c3d-0000-4000-8000-000000000001", "status": 200}`))
	if err != nil {
		t.Fatal(err)
	}
	want := `    start  duration  count  slowest  request
     0.00      1.50      1     1.50  POST /lbs
     1.00      2.20      2     0.20  GET /lbs/ID
     2.00      0.05      1     0.05  POST /servers -> 429
     4.00      0.10      1     0.10  POST /pools
     5.00      0.10      1     0.10  GET /lbs/ID
`
	if got := timeline(requests); got != want {
		t.Error(got)
	}
}

// builtCluster is the plain cluster with no workers.
func builtCluster(t *testing.T) census {
	t.Helper()
	const active = `{"provisioning_status": "ACTIVE"}`
	var c census
	if err := json.Unmarshal([]byte(`{
		"networks": {"n": {}}, "subnets": {"s": {}}, "routers": {"r": {}},
		"servers": {
			"b": {"id": "b", "name": "bench-bastion-1", "status": "ACTIVE"},
			"m1": {"id": "m1", "name": "bench-k8s-master-nf-1", "status": "ACTIVE"},
			"m2": {"id": "m2", "name": "bench-k8s-master-nf-2", "status": "ACTIVE"},
			"m3": {"id": "m3", "name": "bench-k8s-master-nf-3", "status": "ACTIVE"}},
		"ports": {
			"pb": {"id": "pb", "device_id": "b", "fixed_ips": [{"ip_address": "10.0.0.9"}]},
			"p1": {"id": "p1", "device_id": "m1", "fixed_ips": [{"ip_address": "10.0.0.1"}]},
			"p2": {"id": "p2", "device_id": "m2", "fixed_ips": [{"ip_address": "10.0.0.2"}]},
			"p3": {"id": "p3", "device_id": "m3", "fixed_ips": [{"ip_address": "10.0.0.3"}]}},
		"floatingips": {
			"f1": {"port_id": "pb", "floating_ip_address": "127.77.0.1"},
			"f2": {"port_id": "vip", "floating_ip_address": "127.77.0.2"}},
		"loadbalancers": {"lb": {"vip_port_id": "vip", "provisioning_status": "ACTIVE"}},
		"listeners": {"l": `+active+`}, "pools": {"p": `+active+`}, "healthmonitors": {"h": `+active+`},
		"members": {
			"1": {"address": "10.0.0.1", "provisioning_status": "ACTIVE"},
			"2": {"address": "10.0.0.2", "provisioning_status": "ACTIVE"},
			"3": {"address": "10.0.0.3", "provisioning_status": "ACTIVE"}}}`), &c); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestVerificationFindsAWrongCluster(t *testing.T) {
	shape := cluster{variant: plain}
	if problems := verifyBuilt(shape, census{}, census{}, builtCluster(t)); len(problems) > 0 {
		t.Fatal(problems)
	}
	for want, damage := range map[string]func(census){
		"3 new servers, not 4":                     func(c census) { delete(c["servers"], "b") },
		"routers deleted or replaced: 1":           func(c census) { c["routers"] = map[string]resource{"other": {}} },
		"b of the servers is BUILD":                func(c census) { c["servers"]["b"] = resource{ID: "b", Status: "BUILD"} },
		"h of the healthmonitors is PENDING":       func(c census) { c["healthmonitors"]["h"] = resource{ID: "h", ProvisioningStatus: "PENDING"} },
		"bench-k8s-master-nf-2 is not in the pool": func(c census) { c["members"]["2"] = c["members"]["1"] },
		"bench-k8s-master-nf-3 has no address":     func(c census) { delete(c["ports"], "p3") },
		"bench-bastion-1 has no public address":    func(c census) { c["floatingips"]["f1"] = resource{} },
		"the load balancer has no public address":  func(c census) { c["floatingips"]["f2"] = resource{} },
	} {
		now := builtCluster(t)
		damage(now)
		if problems := verifyBuilt(shape, census{}, builtCluster(t), now); !slices.Contains(problems, want) {
			t.Errorf("want %q in %q", want, problems)
		}
	}
}

func TestVerificationFindsAWrongDestroy(t *testing.T) {
	before := census{"floatingips": {"supplied": {}}}
	if problems := verifyDestroyed(before, before); len(problems) > 0 {
		t.Error(problems)
	}
	want := []string{"ports left: 1", "floatingips of the user's deleted: 1"}
	if problems := verifyDestroyed(before, census{"ports": {"p": {}}}); !slices.Equal(problems, want) {
		t.Error(problems)
	}
}

func TestBerthAcceptsEveryVariant(t *testing.T) {
	for variant := range variants {
		c := cluster{variant: variant, workers: 2, addresses: []string{"127.77.0.1", "127.77.0.2", "127.77.0.3", "127.77.0.4", "127.77.0.5"}}
		text, err := json.Marshal(c.variables())
		if err != nil {
			t.Fatal(err)
		}
		document, err := spec.ParseJSON(text)
		if err != nil {
			t.Fatal(err)
		}
		if described, err := spec.Load(document, false); err != nil || len(described.Hosts) != fixedHosts+2 {
			t.Errorf("%s: %+v, %v", variant, described, err)
		}
	}
}
