package scenario

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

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
