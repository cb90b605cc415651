package ansible_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"berth/test/harness"
)

const loadBalancer = "k8s_master_loadbalancer_enabled"

var masters = []string{"demo-k8s-master-1", "demo-k8s-master-2", "demo-k8s-master-3"}

// openstack asks the lab through OpenStack's own client, which shares no code with Berth or the harness.
func (o operator) openstack(command string) []harness.Object {
	o.t.Helper()
	args := append(strings.Fields(command), "-f", "json")
	return decode[[]harness.Object](o.t, o.StartProgram("", "openstack", args...).Wait().Succeeds().Stdout)
}

func (o operator) wantClientToCount(counts map[string]int) {
	o.t.Helper()
	if !harness.OnLab() {
		return
	}
	for command, want := range counts {
		if rows := o.openstack(command); len(rows) != want {
			o.t.Fatalf("openstack %s: want %d rows, have %v", command, want, rows)
		}
	}
}

func TestMastersOnSuppliedAddresses(t *testing.T) {
	o := newOperator(t, harness.AnyCloud)
	addresses := o.AllocateIPs(3)
	o.describe("k8s_master_fips", addresses, loadBalancer, true)

	o.play("cluster.yml", "--check", "--diff").changes().says(masters[2], addresses[2]).WritesNothing()
	if o.hasHostsFile() {
		t.Fatal("check mode wrote hosts.yml")
	}

	created := o.play("cluster.yml").changes().says("KUBESPRAY_DIR").neverSays("WARNING")
	created.Require(len(created.Matching(harness.Match(`POST .*/floatingips$`))) == 1, "an address allocated for the load balancer alone")
	inventory := o.inventory("inv")
	if have := inventory.Obj("kube_control_plane").Strs("hosts"); !slices.Equal(have, masters) {
		t.Fatalf("the inventory's masters are %v", have)
	}
	for i, name := range masters {
		listed := inventory.Obj("_meta").Obj("hostvars").Obj(name).Str("ansible_host")
		if holder := o.Holder(addresses[i]); holder != name || listed != addresses[i] {
			t.Errorf("%s should have %s; that is on %q, and the inventory has %s", name, addresses[i], holder, listed)
		}
	}
	pool := o.One(harness.Pools).ID()
	if members := o.List(harness.Members(pool)); len(members) != 3 {
		t.Errorf("the pool has the members %v", members)
	}
	o.wantClientToCount(map[string]int{"floating ip list": 4, "loadbalancer member list " + pool: 3})
	if harness.OnLab() {
		for i, name := range masters {
			rows := o.openstack("floating ip list --port " + name)
			if len(rows) != 1 || rows[0].Str("Floating IP Address") != addresses[i] {
				t.Errorf("the client shows %v on %s, want %s", rows, name, addresses[i])
			}
		}
	}

	o.play("cluster.yml").changesNothing()
	o.play("cluster.yml", "--check").changesNothing()

	o.describe() // Supplied addresses stay even when the list is gone.
	o.play("destroy.yml", "-e", "confirm_destroy=demo").changes()
	o.WantCensus(harness.Census{harness.FloatingIPs.Name: 3})
	for _, address := range addresses {
		o.FloatingIP(address)
	}
	o.wantClientToCount(map[string]int{
		"floating ip list": 3, "server list": 0, "loadbalancer list": 0, "port list": 0, "router list": 0,
		"network list --internal": 0, "keypair list": 0, "security group list": 1,
	})
	if o.hasHostsFile() {
		t.Error("hosts.yml outlived the cluster")
	}
}

func TestMastersOnAllocatedAddresses(t *testing.T) {
	o := newOperator(t, harness.AnyCloud)
	o.describe("number_of_k8s_masters", 3, loadBalancer, true)
	o.play("cluster.yml").changes()
	o.wantServers(masters...)
	if addresses := o.List(harness.FloatingIPs); len(addresses) != 4 {
		t.Errorf("want an address for each master and one for the load balancer, have %v", addresses)
	}
	o.wantClientToCount(map[string]int{"floating ip list": 4, "server list --status ACTIVE": 3})
}

func TestBadAddressesAreRefused(t *testing.T) {
	o := newOperator(t, harness.AnyCloud)
	addresses := o.AllocateIPs(2)
	free, busy := addresses[0], addresses[1]
	subnet := o.AddNetwork("theirs", "192.168.9.0/24")
	o.AddRouter("theirs", subnet)
	o.Update(harness.FloatingIPs, o.FloatingIP(busy).ID(), harness.Object{"port_id": o.AddPort("theirs", subnet).ID()})

	for _, bad := range []string{free, "203.0.113.99", busy} {
		o.describe("k8s_master_fips", []string{free, bad})
		o.play("cluster.yml").refuses("k8s_master_fips", bad)
	}
	o.wantClientToCount(map[string]int{"floating ip list": 2, "server list": 0, "network list --internal": 1})
}

func TestMistakesStopThePlaybookBeforeAnyWrite(t *testing.T) {
	for name, c := range map[string]struct {
		file, content string
		want          []string
	}{
		"near miss":                {"group_vars/all/more.yml", "k8s_master_fip: [127.77.1.1]", []string{"k8s_master_fip ", "k8s_master_fips"}},
		"near miss in k8s_cluster": {"group_vars/k8s_cluster.yml", "number_of_k8s_node: 2", []string{"number_of_k8s_nodes"}},
		"undefined in a template":  {"group_vars/all/more.yml", `k8s_master_fips: "{{ typo }}"`, []string{"k8s_master_fips", "typo"}},
		"no cluster name":          {"group_vars/all/berth.yml", "cluster_name: cluster.local", []string{"openstack_cluster_name"}},
		"somebody's hosts.yml":     {"hosts.yml", "all: {hosts: {mine: }}", []string{"hosts.yml"}},
		"no controller credentials": {
			"group_vars/all/more.yml", "cloud_controller_enabled: true", []string{"external_openstack_password", "OS_AUTH_URL"},
		},
		"an application credential without its name": {
			"group_vars/k8s_cluster.yml",
			"{cloud_controller_enabled: 'True', external_openstack_application_credential_id: x}",
			[]string{"external_openstack_application_credential_name"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t, harness.Simulated)
			o.useStandIn()
			o.describe()
			path := o.WriteFile("inv/"+c.file, c.content)
			o.play("cluster.yml").refuses(c.want...).neverSays("kubespray's cluster")
			if o.read(path) != c.content {
				t.Errorf("%s was overwritten", c.file)
			}
		})
	}
}

func TestInventoryMustBeAFolder(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.describe()
	o.run("ansible-playbook", "-i", "inv/groups.yml", inCheckout("cluster.yml")).refuses("-i inventory/NAME")
}

func TestWrongKubesprayDirStopsThePlaybook(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.describe()
	o.Vars["KUBESPRAY_DIR"] = o.path("nowhere")
	o.play("cluster.yml").refuses("nowhere/cluster.yml")
}

func TestGroupVarsCannotDestroyOrRemove(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.Run(harness.Cluster("number_of_k8s_nodes", 1)).Changes()
	o.describe("state", "absent", "remove_hosts", []string{"demo-k8s-node-1"}, "cluster_name", "cluster.local")
	o.play("cluster.yml").refuses("state has no effect", "remove_hosts has no effect")
}

func TestSampleInventory(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.must(os.CopyFS(o.path("inv/group_vars"), os.DirFS(inCheckout("inventory/sample/group_vars"))))
	o.play("cluster.yml", "-e", "openstack_wait_for_ssh=false").changes().says("WARNING", "k8s_allowed_remote_ips")
	if servers := o.List(harness.Servers); len(servers) != 5 {
		t.Errorf("want 3 masters and 2 workers, have %d servers", len(servers))
	}
}

func TestOwnCertificateNamesAreMerged(t *testing.T) {
	const names = "supplementary_addresses_in_ssl_keys"
	for _, group := range []string{"all", "k8s_cluster", "kube_control_plane"} {
		t.Run(group, func(t *testing.T) {
			o := newOperator(t, harness.Simulated)
			addresses := o.AllocateIPs(2)
			// The second round shows that an earlier run's list is not taken for the user's.
			for _, address := range addresses {
				name := fmt.Sprintf("k8s-%s.example.com", address)
				o.describe("k8s_master_fips", []string{address}, "own_name", name)
				o.WriteFile("inv/group_vars/"+group+"/own.yml", names+`: ["{{ own_name }}"]`)
				o.play("cluster.yml").changes()
				wantSame(t, names, o.hostVars(masters[0]).Strs(names), []string{name, address})
			}
		})
	}
}

func TestOldAddressesLeaveTheCertificateNames(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	for _, address := range o.AllocateIPs(2) {
		o.describe("k8s_master_fips", []string{address})
		o.play("cluster.yml").changes()
		wantSame(t, "the names", o.hostVars(masters[0]).Strs("supplementary_addresses_in_ssl_keys"), []string{address})
	}
}

func TestDynamicInventory(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.describe("number_of_k8s_masters", 3, "number_of_k8s_nodes_no_floating_ip", 11, loadBalancer, true)
	o.play("cluster.yml").changes()
	o.must(os.Rename(o.path("inv/hosts.yml"), o.path("hosts.yml")))
	written := o.inventory("hosts.yml")

	script := o.writeProgram("dynamic", "#!/bin/sh\nexec \"$BERTH_BINARY\" inventory --cluster-name demo \"$@\"\n")
	o.Vars["BERTH_CLUSTER_NAME"] = "demo"
	for _, source := range []string{script, harness.Binary(t)} {
		live := o.inventory(source)
		for _, group := range []string{"kube_control_plane", "etcd", "kube_node"} {
			if have, want := live.Obj(group).Strs("hosts"), written.Obj(group).Strs("hosts"); len(want) == 0 || !slices.Equal(have, want) {
				t.Errorf("%s gives %s as %v, and hosts.yml as %v", source, group, have, want)
			}
		}
		if have, want := live.Obj("_meta").String(), written.Obj("_meta").String(); have != want {
			t.Errorf("%s gives the variables\n%s\nand hosts.yml\n%s", source, have, want)
		}
	}
}
