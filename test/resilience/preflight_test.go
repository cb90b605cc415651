package resilience

import (
	"fmt"
	"net/http"
	"testing"

	"berth/contrib/simcloud"
	"berth/test/harness"
)

func numbers(needed, used, limit int) string {
	return fmt.Sprintf("%d needed, %d used, limit %d", needed, used, limit)
}

func TestFloatingIPQuota(t *testing.T) {
	t.Parallel()
	e := harness.AnyCloud(t)
	supplied := e.AllocateIPs(1)
	e.SetQuota("floatingip", 3)
	e.Run(harness.Cluster("number_of_k8s_masters", 3)).Refuses("floating IPs", numbers(3, 1, 3))

	// A supplied address is not a new one, so it fits a quota that is full.
	e.SetQuota("floatingip", 1)
	in := harness.Cluster("k8s_master_fips", supplied)
	e.Run(in).Changes()
	e.Run(in.With("number_of_k8s_nodes", 1)).Refuses("floating IPs", numbers(1, 1, 1))
	e.SetQuota("floatingip", -1)
	e.Run(in.With("number_of_k8s_nodes", 1)).Changes()
}

// Each quota is refused one short of what the cluster really uses, and is enough at exactly that.
func TestEveryQuotaIsCheckedExactly(t *testing.T) {
	type quota struct {
		name string // in the message
		uses int
	}
	in := everyKind().With("number_of_k8s_masters", 3, "node_server_group_policy", "affinity")
	quotas := map[string]quota{
		"network": {"networks", 1}, "subnet": {"subnets", 1}, "router": {"routers", 1}, "port": {"ports", 8},
		"floatingip": {"floating IPs", 4}, "security_group": {"security groups", 3},
		"instances": {"instances", 3}, "cores": {"cores", 9}, "ram": {"RAM", 3 * 6144},
		"server_groups": {"server groups", 2}, "server_group_members": {"members", 3},
		"volumes": {"volumes", 3}, "gigabytes": {"GiB", 30}, "load_balancer": {"load balancers", 1},
	}
	t.Parallel()
	for key, q := range quotas {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			e := harness.Simulated(t)
			e.SetQuota(key, q.uses-1)
			e.Run(in).Refuses("quota", q.name, fmt.Sprint("limit ", q.uses-1))
			e.SetQuota(key, q.uses)
			e.Run(in).Changes()
		})
	}
}

func TestRuleQuota(t *testing.T) {
	t.Parallel()
	roomy, tight := harness.Simulated(t), harness.Simulated(t)
	roomy.Run(harness.Cluster()).Changes()
	tight.SetQuota("security_group_rule", len(roomy.List(harness.Rules))-1)
	tight.Run(harness.Cluster()).Refuses("quota", "rules")
}

func TestBorrowedNetworkNeedsNoQuota(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.AddRouter("theirs", e.AddNetwork("theirs", "10.8.0.0/24"))
	for _, name := range []string{"network", "subnet", "router"} {
		e.SetQuota(name, 0)
	}
	lifeCycle(e, harness.Cluster("use_existing_network", true, "network_name", "theirs"))
}

func TestCheckThatTheCloudForbidsIsSkipped(t *testing.T) {
	t.Parallel()
	e := harness.Vendor(t, simcloud.Profiles["hidden-quotas"])
	e.Always(harness.Match("GET .*/(os-availability-zone|types|providers)$"), harness.Answer(http.StatusForbidden))
	lifeCycle(e, everyKind().With("az_list", []string{"nova"}, "master_volume_type", "ssd", "k8s_master_loadbalancer_provider", "amphora"))

	e.SetQuota("floatingip", 0)
	r := e.Run(harness.Cluster()).Fails("Quota exceeded")
	r.Require(len(r.Matching(ofKind("POST network.floatingips"))) == 1, "one attempt")
}

func TestWhatCannotWorkIsRefusedBeforeTheFirstWrite(t *testing.T) {
	type mistake struct {
		in      input
		phrases []string
	}
	wrong := func(in input, phrases ...string) mistake { return mistake{in, phrases} }
	each(t, map[string]mistake{
		"subnet too small": wrong(harness.Cluster("subnet_cidr", "10.0.0.0/29", "number_of_k8s_nodes_no_floating_ip", 5), "subnet_cidr", "10.0.0.0/29"),
		"no room for the load balancer": wrong(
			harness.Cluster("subnet_cidr", "10.0.0.0/29", "number_of_k8s_nodes_no_floating_ip", 3, withLB, true), "subnet_cidr", "10.0.0.0/29"),
		"zone":             wrong(harness.Cluster("az_list", []string{"mars"}), "az_list", "mars", "az2"),
		"volume type":      wrong(everyKind().With("master_volume_type", "tape"), "master_volume_type", "tape", "ssd"),
		"flavor":           wrong(harness.Cluster("flavor_k8s_master", "m1.huge"), "flavor_k8s_master", "m1.huge", "m1.large"),
		"image":            wrong(harness.Cluster("image", "windows"), "image", "windows"),
		"flavor's disk":    wrong(harness.Cluster("image", "fat", "flavor_k8s_master", "m1.small"), "flavor_k8s_master", "fat", "25"),
		"flavor's memory":  wrong(harness.Cluster("image", "hungry"), "flavor_k8s_master", "hungry", "8192"),
		"root volume":      wrong(everyKind().With("image", "fat"), "root_volume_size_in_gb", "25"),
		"external network": wrong(harness.Cluster("external_net", "internet"), "external_net", "internet", "public"),
		"provider":         wrong(harness.Cluster(withLB, true, "k8s_master_loadbalancer_provider", "f5"), "k8s_master_loadbalancer_provider", "amphora"),
		"all of them at once": wrong(
			everyKind().With("az_list", []string{"mars"}, "master_volume_type", "tape", "image", "windows", "k8s_master_fips", []string{"127.77.9.9"}),
			"mars", "tape", "windows", "127.77.9.9"),
	}, func(t *testing.T, c mistake) {
		e := harness.Simulated(t)
		e.AddImage("fat", object{"min_disk": 25})
		e.AddImage("hungry", object{"min_ram": 8192})
		e.Run(c.in).Refuses(c.phrases...)
	})
}
