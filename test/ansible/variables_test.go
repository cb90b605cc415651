package ansible_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"berth/test/harness"
)

const provision = "playbooks/provision.yml"

// wantCommandsToAgree wants `berth plan -f` to find nothing to do after the playbook, and `berth inventory -f` to print its hosts.yml.
func (o operator) wantCommandsToAgree() {
	o.t.Helper()
	for _, path := range []string{"inv/group_vars/all", "inv/group_vars/all/berth.yml"} {
		o.Command("plan", "--json", "-f", path).ChangesNothing()
	}
	printed := o.Command("inventory", "-f", "inv/group_vars/all").Succeeds()
	printed.Require(printed.Stdout == o.read(o.path("inv/hosts.yml")), "the playbook's hosts.yml:\n%s", o.read(o.path("inv/hosts.yml")))
}

// wantAPIRules compares the ports and ranges that the masters' own group admits.
func (o operator) wantAPIRules(want ...string) {
	o.t.Helper()
	var have []string
	for _, rule := range o.Named(harness.SecurityGroups, "demo-k8s-master").Objs("security_group_rules") {
		if rule.Str("direction") == "ingress" && rule.Str("remote_ip_prefix") != "" {
			have = append(have, harness.Object{"port": rule["port_range_min"]}.String()+rule.Str("remote_ip_prefix"))
		}
	}
	for i := range have {
		have[i] = strings.NewReplacer(`{"port":`, "", "}", " ").Replace(have[i])
	}
	wantSame(o.t, "the masters' rules", have, want)
}

// evaluated gives a variable as a master has it. debug connects to no host.
func (o operator) evaluated(name string, args ...string) []string {
	o.t.Helper()
	args = append([]string{"-i", "inv", masters[0], "-m", "debug", "-a", "msg='<<{{ [" + name + "] | flatten | join(\" \") }}>>'"}, args...)
	_, text, _ := strings.Cut(o.run("ansible", args...).succeeds().text(), "<<")
	text, _, _ = strings.Cut(text, ">>")
	return strings.Fields(text)
}

func TestNarrowAPIRangeInAnotherGroupHolds(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.describe("k8s_allowed_remote_ips", []string{"0.0.0.0/0"})
	narrow := o.WriteFile("inv/group_vars/k8s_cluster/api.yml", "master_allowed_remote_ips: [198.51.100.7/32]")
	o.Command("apply", "--yes", "-f", "inv/group_vars/all").Succeeds()
	o.wantAPIRules("6443 198.51.100.7/32")
	o.play(provision).changesNothing()
	o.wantCommandsToAgree()

	o.must(os.Remove(narrow))
	o.WriteFile("inv/groups.yml", "k8s_cluster: {children: {kube_control_plane: }, vars: {master_allowed_remote_ips: [198.51.100.8/32]}}")
	o.play(provision).changes()
	o.wantAPIRules("6443 198.51.100.8/32")
	o.Command("apply", "--yes", "-f", "inv/group_vars/all").Refuses("groups.yml", "master_allowed_remote_ips")
}

func TestVariablesInTheInventoryFileHold(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.WriteFile("inv/group_vars/all.yml", "{openstack_cluster_name: demo, image: ubuntu-24.04, k8s_allowed_remote_ips: [0.0.0.0/0]}")
	o.WriteFile("inv/groups.yml", "k8s_cluster: {vars: {master_allowed_remote_ips: [198.51.100.8/32], openstack_wait_for_ssh: false}}")
	o.play(provision, "-e", "openstack_wait_for_ssh_timeout=1").changes()
	o.wantAPIRules("6443 198.51.100.8/32")
}

func TestInputThatWouldBeReadInPartStopsBoth(t *testing.T) {
	for name, c := range map[string]struct {
		file, content string
		want          []string
	}{
		"the module's names": {"group_vars/all/login.yml", "cloud: other\nregion_name: r\n", []string{"write openstack_cloud", "write openstack_region_name"}},
		"keys that are numbers": {
			"group_vars/all/nodes.yml", "k8s_nodes:\n  01: {}\n  02: {}\n  08: {}\n", []string{"k8s_nodes", "01 in line 2", `"02" in quotes`},
		},
		"a hidden all.yml": {"group_vars/all.yml", "kube_version: 1.33.0\n", []string{"Ansible ignores", "group_vars/all.yml"}},
		"two ports":        {"group_vars/all/ports.yml", "kube_apiserver_port: 6443\n" + serverPort + ": 8443\n", []string{apiPort, serverPort}},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t, harness.Simulated)
			o.describe()
			o.WriteFile("inv/"+c.file, c.content)
			o.play(provision).refuses(c.want...)
			o.Command("plan", "-f", "inv/group_vars/all").Refuses(c.want...)
		})
	}
}

func TestKubespraysVariablesOutOfReach(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.describe()
	o.WriteFile("inv/host_vars/localhost.yml", "kube_apiserver_port: 8443")
	o.play(provision, "-e", certificateNames+"=k8s.example.com").refuses("kubespray does not see it", "out of the certificate")
	o.Command("plan", "-f", "inv/group_vars/all").Refuses("kubespray does not see it")
}

const serverPort = "k8s_master_loadbalancer_server_port"

func TestEitherPortMovesTheAPI(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	// The last two rounds show that the port in an earlier run's hosts.yml is not taken for the user's.
	for _, c := range []struct {
		variables []any
		port      string
	}{{[]any{apiPort, 8443}, "8443"}, {[]any{serverPort, 9443}, "9443"}, {nil, "6443"}} {
		o.describe(append(c.variables, loadBalancer, true)...)
		o.play(provision).changes()
		o.wantAPIRules(c.port+" 192.0.2.0/24", c.port+" 10.0.0.0/24")
		member := o.One(harness.Members(o.One(harness.Pools).ID()))
		if !strings.Contains(member.String(), `"protocol_port":`+c.port) {
			t.Errorf("want the port %s in %s", c.port, member)
		}
		isWritten := strings.Contains(o.read(o.path("inv/hosts.yml")), apiPort+": "+c.port)
		if isWritten != (c.port != "6443") {
			t.Errorf("for the port %s, hosts.yml is\n%s", c.port, o.read(o.path("inv/hosts.yml")))
		}
		o.wantCommandsToAgree()
	}
}

func TestCertificateKeepsThePublicAddresses(t *testing.T) {
	const facts = `{"ansible_default_ipv4": {"address": "192.0.2.77"}}`
	for name, c := range map[string]struct {
		list string
		own  []string
	}{
		"an empty list":     {"[]", nil},
		"a host's own":      {`["{{ ansible_default_ipv4.address }}", "{{ inventory_hostname }}.example.com", k8s.example.com]`, []string{"192.0.2.77", masters[0] + ".example.com", "k8s.example.com"}},
		"a template of all": {`"{{ [ansible_default_ipv4.address] + ['k8s.example.com'] }}"`, []string{"192.0.2.77", "k8s.example.com"}},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t, harness.Simulated)
			addresses := o.AllocateIPs(1)
			o.describe("k8s_master_fips", addresses)
			o.WriteFile("inv/group_vars/k8s_cluster/own.yml", certificateNames+": "+c.list)
			o.play(provision).changes()
			wantSame(t, "the names", o.evaluated(certificateNames, "-e", facts), slices.Concat(c.own, addresses))
			o.wantCommandsToAgree()
		})
	}
}

func TestTemplatesSeeTheInventoryAndMayNeedAHost(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.must(os.Rename(o.path(".ssh/id_ed25519.pub"), o.path("inv/.key.pub")))
	o.describe("public_key_path", "{{ inventory_dir }}/.key.pub",
		"kube_pods_subnet", "{{ ansible_local.pods }}", "kube_service_addresses", "10.233.0.0/18,fd85::/116")
	o.play(provision).changes()
}

func TestTheUsersOwnVariablesStopNothing(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.describe("ssh_users", []string{"alice"}, "router_ip", "10.0.0.1", "ssh_public_key", "x", "kube_pods_subnets", "x", "state", "Oregon",
		"k8s_node", true, "timeout", 5, "openstack_own_variables", []string{"k8s_node", "timeout", "image"})
	o.WriteFile("inv/group_vars/web.yml", "{image: nginx, k8s_allowed_remote_ips: [192.0.2.0/24], kube_pods_subnet: 10.0.0.0/8}")
	o.play(provision).changes()
	o.wantCommandsToAgree()
}

func TestEncryptedFileIsRefusedUntilItIsDeclared(t *testing.T) {
	const vault = "group_vars/k8s_cluster/vault.yml"
	o := newOperator(t, harness.Simulated)
	o.describe()
	o.Vars["ANSIBLE_VAULT_PASSWORD_FILE"] = o.WriteFile("vault-password", "x")
	o.run("ansible-vault", "encrypt", o.WriteFile("inv/"+vault, "number_of_k8s_nodes: 1")).succeeds()
	o.Command("plan", "-f", "inv/group_vars/all/berth.yml").Refuses("encrypted", "list "+vault+" in openstack_own_variables")

	o.describe("openstack_own_variables", []string{vault})
	o.Command("plan", "-f", "inv/group_vars/all/berth.yml").Succeeds()
	o.play(provision).refuses(vault, "number_of_k8s_nodes", "take it off that list")
}

func TestHostsFileGoesWhereTheClusterIsNamed(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.describe()
	o.WriteFile("common/groups.yml", "etcd:")
	o.WriteFile("common/group_vars/all.yml", "master_allowed_remote_ips: [198.51.100.7/32]")
	play := func(first, second string) outcome {
		return o.run("ansible-playbook", "-i", first, "-i", second, inCheckout(provision))
	}
	play("common", "inv").changes().says("inv/hosts.yml")
	o.wantAPIRules("6443 198.51.100.7/32")
	o.wantCommandsToAgree()
	play("inv", "common").changesNothing().says("inv/hosts.yml")

	o.must(os.Rename(o.path("inv/hosts.yml"), o.path("common/hosts.yml")))
	play("common", "inv").refuses("common/hosts.yml", "move the file there")
}

func TestReplaceHostsComesFromExtraVars(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.describe()
	recorded := o.recordArguments()
	for _, playbook := range []string{"cluster.yml", "scale.yml"} { // both through provision.yml
		o.play(playbook, "-e", "replace_hosts=a,"+playbook).fails("recorded")
		if have := decode[harness.Object](t, o.read(recorded)).Str("replace_hosts"); have != "a,"+playbook {
			t.Errorf("%s gives replace_hosts as %q", playbook, have)
		}
	}
}

func TestSampleInventoryTakesKubespraysSample(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.must(os.CopyFS(o.path("inv/group_vars"), os.DirFS(inCheckout("inventory/sample/group_vars"))))
	if checkout := os.Getenv("KUBESPRAY_DIR"); checkout != "" {
		o.must(os.CopyFS(o.path("inv"), os.DirFS(checkout+"/inventory/sample")))
	} else { // the lines of it that concern Berth
		o.WriteFile("inv/group_vars/k8s_cluster/k8s-cluster.yml", `
kube_service_addresses: 10.233.0.0/18
kube_pods_subnet: 10.233.64.0/18
kube_service_addresses_ipv6: fd85:ee78:d8a6:8607::1000/116
kube_apiserver_ip: "{{ kube_service_subnets.split(',') | first }}"
kube_apiserver_port: 6443  # (https)
cluster_name: cluster.local
`)
	}
	o.play(provision, "-e", "openstack_wait_for_ssh=false").changes()
	o.wantCommandsToAgree()
}
