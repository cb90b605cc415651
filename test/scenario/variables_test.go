package scenario

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"berth/internal/spec"
	. "berth/test/harness"
)

// terraformVariables sets each variable of kubespray's Terraform, in the type that Terraform's users give it.
func terraformVariables(externalNet string) Input {
	in := Input{}
	set := func(value any, names string) {
		for name := range strings.FieldsSeq(names) {
			in[name] = value
		}
	}
	set(1, `number_of_bastions number_of_etcd number_of_k8s_masters number_of_k8s_masters_no_etcd number_of_k8s_masters_no_floating_ip
		number_of_k8s_masters_no_floating_ip_no_etcd number_of_k8s_nodes number_of_k8s_nodes_no_floating_ip use_neutron use_access_ip`)
	set(0, `number_of_gfs_nodes_no_floating_ip bastion_root_volume_size_in_gb etcd_root_volume_size_in_gb master_root_volume_size_in_gb
		node_root_volume_size_in_gb gfs_root_volume_size_in_gb gfs_volume_size_in_gb`)
	set(3, `flavor_bastion flavor_k8s_master flavor_k8s_node flavor_etcd flavor_gfs_node`)
	set("", `image_gfs image_uuid image_gfs_uuid image_master image_master_uuid supplementary_master_groups supplementary_node_groups
		master_server_group_policy node_server_group_policy etcd_server_group_policy k8s_master_loadbalancer_public_ip`)
	set(nil, `network_dns_domain router_id router_internal_port_id`)
	set("false", `use_existing_network force_null_port_security wait_for_floatingip extra_sec_groups`)
	set("true", `port_security_enabled k8s_master_loadbalancer_enabled`)
	set("6443", `k8s_master_loadbalancer_listener_port k8s_master_loadbalancer_server_port`)
	set("Default", `master_volume_type node_volume_type`)
	set("ubuntu", `ssh_user ssh_user_gfs`)
	set(list("nova"), `az_list az_list_node`)
	set(list("0.0.0.0/0"), `bastion_allowed_remote_ips master_allowed_remote_ips k8s_allowed_egress_ips`)
	set(list("::/0"), `bastion_allowed_remote_ipv6_ips master_allowed_remote_ipv6_ips k8s_allowed_egress_ipv6_ips`)
	set([]string{}, `dns_nameservers k8s_master_fips bastion_fips k8s_allowed_remote_ips k8s_allowed_remote_ips_ipv6
		master_allowed_ports bastion_allowed_ports bastion_allowed_ports_ipv6`)
	set([]Object{opening("ipv6-icmp", 0, 0, "::/0")}, `master_allowed_ports_ipv6 worker_allowed_ports_ipv6`)
	set([]Object{opening("tcp", 30000, 32767, "0.0.0.0/0")}, `worker_allowed_ports`)
	set(Object{}, `k8s_masters k8s_nodes additional_server_groups`)
	return in.With("cluster_name", "demo", "image", "debian-12", "public_key_path", "~/.ssh/id_ed25519.pub", "network_name", "internal",
		"subnet_cidr", "10.0.0.0/24", "floatingip_pool", "public", "external_net", externalNet, "extra_sec_groups_name", "custom", "group_vars_path", "./group_vars")
}

func TestAllOfTerraformsVariablesAreAccepted(t *testing.T) {
	e := simulated(t)
	in := terraformVariables(e.PublicNetwork())
	equal(t, "number of variables", len(in), 79)
	built := converge(t, e, in).Warns("wait_for_floatingip", "unnecessary").Warns("group_vars_path", "unnecessary")
	equal(t, "number of hosts", len(built.JSON.Objs("hosts")), 8)
	e.Run(in.With("number_of_gfs_nodes_no_floating_ip", 1)).Refuses("GlusterFS")
	e.Run(in.With("state", "absent")).Changes()
	e.WantCensus(nil)
}

func TestKubesprayHasNoOtherVariable(t *testing.T) {
	kubespray := os.Getenv("KUBESPRAY_DIR")
	if kubespray == "" {
		t.Skip("KUBESPRAY_DIR is not set")
	}
	source, err := os.ReadFile(filepath.Join(kubespray, "contrib/terraform/openstack/variables.tf"))
	if err != nil {
		t.Fatal(err)
	}
	ours := terraformVariables("")
	for _, declared := range regexp.MustCompile(`(?m)^variable "(\w+)"`).FindAllStringSubmatch(string(source), -1) {
		_, known := ours[declared[1]]
		equal(t, declared[1]+" is known", known, true)
	}
}

func TestWideRangeWithHostBitsIsASlipInEveryOption(t *testing.T) {
	e := simulated(t)
	inputs := func(v4, v6 string) map[string]any {
		given := map[string]any{"subnet_cidr": v4, "k8s_nodes": Object{"a": Object{"subnet_cidr": v4}}, "k8s_allowed_address_pairs": list(v4, v6)}
		for _, option := range spec.Options() {
			remote := v4
			if strings.Contains(option.Name, "ipv6") {
				remote = v6
			}
			switch {
			case strings.Contains(option.Name, "_allowed_ports"):
				given[option.Name] = []Object{opening("tcp", 80, 80, remote)}
			case strings.Contains(option.Name, "_allowed_") && strings.Contains(option.Name, "_ips"):
				given[option.Name] = list(remote)
			}
		}
		return given
	}
	for _, slips := range [][2]string{{"198.51.100.7/2", "2001:db8::7/12"}, {"198.51.100.0/8", "2001:db8::7/32"}, {"10.0.0.7/3", "fd00::7/6"}} {
		for name, value := range inputs(slips[0], slips[1]) {
			e.Run(Cluster(name, value)).Refuses(name, "for that address alone")
		}
	}

	converge(t, e, Cluster("k8s_allowed_remote_ips", list("203.0.113.9/24", "10.1.2.3/8", "128.0.0.0/2"), "k8s_allowed_remote_ips_ipv6", list("2001:db8::7/64")))
	sameSet(t, "the masters' rules", rules(e, "demo-k8s-master", "ingress"),
		"tcp 6443-6443 203.0.113.0/24", "tcp 6443-6443 10.0.0.0/8", "tcp 6443-6443 128.0.0.0/2", "tcp 6443-6443 2001:db8::/64")
}

func TestEveryKeyOnStdinIsHonouredOrRefused(t *testing.T) {
	e := simulated(t)
	converge(t, e, Cluster())
	for _, key := range list("_ansible_checkmode", "_ansible_check", "_ansible_Check-Mode", "_ansible_chek_mode", "_ansible_dry_run",
		"_ansible_whatif", "ansible_check_mode", "_ANSIBLE_CHECK_MODE", "check_mode") {
		e.Run(Absent(key, true)).Refuses(key)
	}
	e.Run(Cluster("number_of_k8s_nodes", 1, "_ansible_dry_run", true)).Refuses("_ansible_check_mode")
	e.Run(Input{"ANSIBLE_MODULE_ARGS": Absent(), "_ansible_check_mode": true}).Refuses("_ansible_check_mode beside ANSIBLE_MODULE_ARGS")
	e.Run(Absent("remove_hosts", master1)).Refuses("remove_hosts", "whole cluster")
	e.Command("destroy", "--yes", "-f", e.WriteFile("args.json", Absent("_ansible_check_mode", true).String())).Refuses("berth plan")

	asGroupVars := Cluster("openstack_cluster_name", "demo").Without("cluster_name")
	e.Run(asGroupVars).ChangesNothing()
	for key, value := range (Input{"state": "absent", "remove_hosts": master1, "check_mode": true, "cluster_name": "other", "dry_run": true}) {
		e.Run(asGroupVars.With(key, value)).Refuses(key)
	}

	e.Run(Cluster("_ansible_of_a_later_release", true)).ChangesNothing()
	e.Module(Absent("_ansible_version", "3.0.0", "_ansible_check_mode", true, "_ansible_check_depth", 2, "_ansible_new", true)).Changes().WritesNothing()
}

func TestEitherPortMovesTheAPIWithoutALoadBalancer(t *testing.T) {
	e := simulated(t)
	for _, variable := range list("kube_apiserver_port", lb+"server_port") {
		built := e.Run(Cluster(variable, 8443)).Succeeds()
		sameSet(t, "the masters' rules", rules(e, "demo-k8s-master", "ingress"), "tcp 8443-8443 "+office)
		has(t, inventory(built).Obj("vars"), Object{"kube_apiserver_port": 8443})
	}
	unknown := Cluster("kube_apiserver_port", Object{"template": "{{ port }}"})
	e.Run(unknown).Refuses("kube_apiserver_port", lb+"server_port")
	e.Run(unknown.With(lb+"server_port", 8443)).ChangesNothing()
}
