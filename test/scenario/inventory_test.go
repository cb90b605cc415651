package scenario

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"berth/contrib/simcloud"
	. "berth/test/harness"
)

const certificateVariable = "supplementary_addresses_in_ssl_keys"

func certificateNames(r *Result) []string {
	return inventory(r).Obj("children").Obj("kube_control_plane").Obj("vars").Strs(certificateVariable)
}

func TestInventoryHasKubespraysGroupsAndTheUsers(t *testing.T) {
	e := simulated(t)
	built := converge(t, e, Cluster("number_of_bastions", 1, "number_of_etcd", 1, "number_of_k8s_masters_no_etcd", 1,
		"number_of_k8s_nodes_no_floating_ip", 1, "k8s_nodes", Object{"gpu": Object{"floating_ip": true, "extra_groups": "gpu,,big"}},
		"supplementary_master_groups", "kube_node", "supplementary_node_groups", "kube_ingress"))
	const master, gpu = "demo-k8s-master-ne-1", "demo-k8s-node-gpu"
	want := map[string][]string{
		"bastion": {bastion1}, "etcd": {"demo-etcd-1"}, "kube_control_plane": {master}, "kube_node": {master, worker1, gpu},
		"k8s_cluster": {master, worker1, gpu}, "no_floating": {"demo-etcd-1", worker1}, "kube_ingress": {worker1, gpu}, "gpu": {gpu}, "big": {gpu},
	}
	for name := range want {
		equal(t, name, group(t, built, name), want[name])
	}
	equal(t, "number of groups", len(inventory(built).Obj("children")), len(want))
}

func TestHostsUseFixedAddressesUnlessToldOtherwise(t *testing.T) {
	e := simulated(t)
	built := converge(t, e, Cluster())
	host := built.Host(master1)
	has(t, hostVars(built, master1), Object{"ansible_host": host["floating_ip"], "ip": host["ip"], "access_ip": nil, "ansible_user": "ubuntu"})
	changed := converge(t, e, Cluster("use_access_ip", 1, "ssh_user", "debian")).Warns("use_access_ip")
	has(t, hostVars(changed, master1), Object{"access_ip": host["floating_ip"], "ip": host["ip"], "ansible_user": "debian"})
}

func TestPrivateHostsAreReachedThroughTheBastionsCurrentAddress(t *testing.T) {
	e := simulated(t)
	for _, address := range e.AllocateIPs(2) {
		r := converge(t, e, Cluster("number_of_bastions", 1, "bastion_fips", list(address), "number_of_k8s_nodes_no_floating_ip", 1))
		has(t, hostVars(r, worker1), Object{"berth_jump_host": bastion1, "ansible_host": r.Host(worker1)["ip"]})
		contains(t, "the SSH arguments", hostVars(r, worker1).Str("ansible_ssh_common_args"), "ProxyCommand", "ubuntu@"+address)
		has(t, hostVars(r, bastion1), Object{"ansible_ssh_common_args": nil, "ansible_host": address})
	}
}

func TestWithoutABastionAnyHostWithAnAddressIsTheJumpHost(t *testing.T) {
	e := simulated(t)
	const master = "demo-k8s-master-nf-1"
	in := Cluster("number_of_k8s_masters_no_floating_ip", 1)
	private := converge(t, e, in)
	has(t, hostVars(private, master), Object{"ansible_host": private.Host(master)["ip"], "ansible_ssh_common_args": nil})
	has(t, hostVars(converge(t, e, in.With("number_of_k8s_nodes", 1)), master), Object{"berth_jump_host": "demo-k8s-node-1"})
}

func TestPublicMasterIsReachedThroughTheBastionIfOnlyThatAdmitsSSH(t *testing.T) {
	e := simulated(t)
	built := converge(t, e, Cluster("number_of_bastions", 1, "bastion_allowed_remote_ips", list(office)).Without("k8s_allowed_remote_ips"))
	has(t, hostVars(built, master1), Object{"berth_jump_host": bastion1, "ansible_host": built.Host(master1)["ip"]})
}

func TestCertificateNamesAreMergedWithTheUsers(t *testing.T) {
	e := simulated(t)
	built := converge(t, e, balanced(certificateVariable, list("api.example.org")))
	api := built.JSON.Obj("loadbalancer")
	sameSet(t, "certificate names", hostVars(built, master1).Strs(certificateVariable),
		"api.example.org", built.Host(master1).Str("floating_ip"), api.Str("floating_ip"), api.Str("vip"))
}

func TestCloudControllerGetsThisCloudsSettingsAndNoSecret(t *testing.T) {
	t.Parallel()
	for profile, want := range map[string][2]string{"lab": {"amphora", "ROUND_ROBIN"}, "ovn": {"ovn", "SOURCE_IP_PORT"}} {
		t.Run(profile, func(t *testing.T) {
			const lbaas = "external_openstack_lbaas_"
			e := Vendor(t, simcloud.Profiles[profile])
			has(t, inventory(converge(t, e, Cluster())).Obj("vars"), Object{"cloud_provider": nil})
			r := converge(t, e, Cluster("cloud_controller_enabled", true))
			has(t, inventory(r).Obj("vars"), Object{
				"cloud_provider": "external", "external_cloud_provider": "openstack", lbaas + "provider": want[0], lbaas + "method": want[1],
				lbaas + "subnet_id": e.One(Subnets).ID(), lbaas + "network_id": e.One(Networks).ID(), lbaas + "floating_network_id": e.PublicNetwork(),
			})
			r.Require(!strings.Contains(r.Stdout, e.Project.Password), "no password")
			equal(t, "inventory from the name alone", inventory(e.Command("inventory", "--cluster-name", "demo", "--json").Succeeds()), inventory(r))
		})
	}
}

func TestEditedMetadataNeverBecomesATemplate(t *testing.T) {
	t.Parallel()
	for _, key := range list("ssh_user", "kubespray_groups", "berth_host", "berth_ip", "berth_vip", "berth_etcd", "berth_order") {
		t.Run(key, func(t *testing.T) {
			e := simulated(t)
			in := Cluster("number_of_k8s_nodes_no_floating_ip", 1)
			built := converge(t, e, in)
			e.Must(http.MethodPost, Servers.Path+"/"+built.Host(master1).ID()+"/metadata", Object{"metadata": Object{key: "{{7*7}}"}})
			printed := e.Command("inventory", "--cluster-name", "demo")
			printed.Require(!strings.Contains(printed.Stdout, "7*7"), "no template")

			repaired := e.Run(in).Succeeds()
			wantServersLeftAlone(t, repaired)
			equal(t, "the inventory after a run", inventory(repaired), inventory(built))
		})
	}
}

func TestInventoryFileIsWrittenAndRemovedOnlyIfItIsTheClusters(t *testing.T) {
	e := simulated(t)
	foreign := e.WriteFile("theirs.yml", "all: {}\n")
	e.Run(Cluster("inventory_file", foreign)).Refuses(foreign)

	path := filepath.Join(e.Home, "hosts.yml")
	exists := func() bool {
		_, err := os.Stat(path)
		return err == nil
	}
	e.Run(Cluster("inventory_file", path, "_ansible_check_mode", true)).Changes()
	equal(t, "written in check mode", exists(), false)
	converge(t, e, Cluster("inventory_file", path))
	text, _ := os.ReadFile(path)
	equal(t, "the file", string(text), e.Command("inventory", "--cluster-name", "demo").Succeeds().Stdout)
	e.Run(Cluster("cluster_name", "other", "inventory_file", path)).Refuses(path)
	e.Run(Absent("inventory_file", path)).Changes()
	equal(t, "left by destroy", exists(), false)
}

func TestDepartingHostsGoLastInTheInventory(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster("k8s_masters", Object{"a": Object{}, "b": Object{}, "c": Object{}}))
	r := e.Run(Cluster("k8s_masters", Object{"b": Object{}, "c": Object{}}, "remove_hosts", list("demo-k8s-a"), "inventory_only", true)).ChangesNothing()
	for _, name := range list("kube_control_plane", "etcd") {
		equal(t, name, group(t, r, name), list("demo-k8s-b", "demo-k8s-c", "demo-k8s-a"))
	}
}

func TestAnsibleReadsTheInventoryAsAFileAndAsAScript(t *testing.T) {
	program, err := exec.LookPath("ansible-inventory")
	if err != nil {
		t.Skip("Ansible is not installed")
	}
	e := simulated(t)
	converge(t, e, balanced("number_of_k8s_nodes_no_floating_ip", 1))
	converge(t, e, Cluster("cluster_name", "demo-2"))
	file := e.WriteFile("hosts.yml", e.Command("inventory", "--cluster-name", "demo").Succeeds().Stdout)
	e.Vars["BERTH_CLUSTER_NAME"], e.Vars["LC_ALL"] = "demo", "C.UTF-8"
	for _, source := range list(file, Binary(t)) {
		listed := e.StartProgram("", program, "-i", source, "--list").Wait().Succeeds()
		equal(t, "warnings", listed.Stderr, "")
		equal(t, "k8s_cluster", listed.JSON.Obj("k8s_cluster").Strs("hosts"), list(master1, worker1))
		equal(t, "hosts", len(listed.JSON.Obj("_meta").Obj("hostvars")), 2)
	}
}

func TestTextAmongTheCertificateNamesNeverBecomesATemplate(t *testing.T) {
	e := simulated(t)
	e.Run(Cluster(certificateVariable, list("{{ 7*7 }}"))).Refuses(certificateVariable)
	e.Command("plan", "-f", e.WriteFile("unsafe.yml", "openstack_cluster_name: demo\n"+certificateVariable+": [!unsafe '{{ 7*7 }}']")).Refuses(certificateVariable)
}

func TestInventoryFromTheNameAloneHasTheUsersNamesAndPort(t *testing.T) {
	e := simulated(t)
	const names = "supplementary_addresses_in_ssl_keys"
	fromName := func() *Result { return e.Command("inventory", "--cluster-name", "demo", "--json") }
	for _, in := range []Input{
		Cluster(names, list("k8s.example.com", "*.example.org"), "kube_apiserver_port", 8443),
		Cluster(names, []string{}),
		Cluster(),
	} {
		built := converge(t, e, in)
		equal(t, "inventory", inventory(fromName().Succeeds()), inventory(built))
	}
	equal(t, "notes", e.Census()["notes"], 1)

	converge(t, e, Cluster(names, []Object{{"template": "{{ ansible_fqdn }}"}}))
	fromName().Refuses(names, "-f")
	e.Command("status", "--cluster-name", "demo").Succeeds()
	destroy(t, e, nil)
}
