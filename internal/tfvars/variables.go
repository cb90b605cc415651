package tfvars

import "github.com/zclconf/go-cty/cty"

// A variable is one of kubespray's contrib/terraform/openstack/variables.tf.
type variable struct {
	name string
	kind cty.Type // as the modules use it; most are declared without a type
	// fallback is Terraform's default where Berth's differs, and otherwise nil.
	fallback any
}

const (
	everyone4 = "0.0.0.0/0"
	everyone6 = "::/0"
)

var (
	texts = cty.List(cty.String)
	rules = cty.List(cty.Object(map[string]cty.Type{
		"protocol": cty.String, "port_range_min": cty.Number, "port_range_max": cty.Number, "remote_ip_prefix": cty.String,
	}))
	masterMap = cty.Map(cty.Object(map[string]cty.Type{
		"az": cty.String, "flavor": cty.String, "floating_ip": cty.Bool, "reserved_floating_ip": cty.String,
		"image_id": cty.String, "root_volume_size_in_gb": cty.Number, "volume_type": cty.String, "network_id": cty.String,
		"etcd": cty.Bool,
	}))
	// A node may also have additional_server_groups, which no module reads.
	nodeMap = cty.Map(cty.Object(map[string]cty.Type{
		"az": cty.String, "flavor": cty.String, "floating_ip": cty.Bool, "reserved_floating_ip": cty.String,
		"image_id": cty.String, "root_volume_size_in_gb": cty.Number, "volume_type": cty.String, "network_id": cty.String,
		"extra_groups": cty.String, "server_group": cty.String,
		"cloudinit": cty.Object(map[string]cty.Type{
			"netplan_critical_dhcp_interface": cty.String,
			"extra_partitions": cty.List(cty.Object(map[string]cty.Type{
				"volume_path": cty.String, "partition_path": cty.String, "partition_start": cty.String,
				"partition_end": cty.String, "mount_path": cty.String,
			})),
		}),
	}))

	ping6 = rule("ipv6-icmp", 0, 0, everyone6)
)

func rule(protocol string, first, last int, from string) object {
	return object{"protocol": protocol, "port_range_min": first, "port_range_max": last, "remote_ip_prefix": from}
}

// variables are in the order in which their defaults are written.
var variables = []variable{
	{"cluster_name", cty.String, "example"},
	{"public_key_path", cty.String, "~/.ssh/id_rsa.pub"},
	{"ssh_user", cty.String, nil},
	{"use_access_ip", cty.Bool, true},
	{"supplementary_master_groups", cty.String, nil},
	{"supplementary_node_groups", cty.String, nil},

	{"number_of_bastions", cty.Number, 1},
	{"number_of_etcd", cty.Number, 2},
	{"number_of_k8s_masters", cty.Number, 2},
	{"number_of_k8s_masters_no_etcd", cty.Number, 2},
	{"number_of_k8s_masters_no_floating_ip", cty.Number, 2},
	{"number_of_k8s_masters_no_floating_ip_no_etcd", cty.Number, 2},
	{"number_of_k8s_nodes", cty.Number, 1},
	{"number_of_k8s_nodes_no_floating_ip", cty.Number, 1},
	{"number_of_gfs_nodes_no_floating_ip", cty.Number, nil},
	{"k8s_masters", masterMap, nil},
	{"k8s_nodes", nodeMap, nil},

	{"image", cty.String, nil},
	{"image_uuid", cty.String, nil},
	{"image_master", cty.String, nil},
	{"image_master_uuid", cty.String, nil},
	{"flavor_bastion", cty.String, nil},
	{"flavor_etcd", cty.String, nil},
	{"flavor_k8s_master", cty.String, nil},
	{"flavor_k8s_node", cty.String, nil},
	{"az_list", texts, nil},
	{"az_list_node", texts, nil},
	{"bastion_root_volume_size_in_gb", cty.Number, nil},
	{"etcd_root_volume_size_in_gb", cty.Number, nil},
	{"master_root_volume_size_in_gb", cty.Number, nil},
	{"node_root_volume_size_in_gb", cty.Number, nil},
	{"master_volume_type", cty.String, nil},
	{"node_volume_type", cty.String, nil},
	{"master_server_group_policy", cty.String, nil},
	{"node_server_group_policy", cty.String, nil},
	{"etcd_server_group_policy", cty.String, nil},
	{"additional_server_groups", cty.Map(cty.Object(map[string]cty.Type{"policy": cty.String})), nil},

	{"network_name", cty.String, "internal"},
	{"use_existing_network", cty.Bool, nil},
	{"use_neutron", cty.Bool, nil},
	{"subnet_cidr", cty.String, nil},
	{"dns_nameservers", texts, nil},
	{"network_dns_domain", cty.String, nil},
	{"router_id", cty.String, nil},
	// Terraform sends true. Unset, Berth sends nothing, which gives the same and also works where policy forbids it.
	{"port_security_enabled", cty.Bool, nil},
	{"force_null_port_security", cty.Bool, nil},
	{"external_net", cty.String, nil},
	{"floatingip_pool", cty.String, "external"},
	{"k8s_master_fips", texts, nil},
	{"bastion_fips", texts, nil},

	{"k8s_master_loadbalancer_enabled", cty.Bool, nil},
	{"k8s_master_loadbalancer_listener_port", cty.Number, nil},
	{"k8s_master_loadbalancer_server_port", cty.Number, nil},
	{"k8s_master_loadbalancer_public_ip", cty.String, nil},

	{"bastion_allowed_remote_ips", texts, list{everyone4}},
	{"bastion_allowed_remote_ipv6_ips", texts, list{everyone6}},
	{"master_allowed_remote_ips", texts, list{everyone4}},
	{"master_allowed_remote_ipv6_ips", texts, list{everyone6}},
	{"k8s_allowed_remote_ips", texts, nil},
	{"k8s_allowed_remote_ips_ipv6", texts, nil},
	{"k8s_allowed_egress_ips", texts, nil},
	{"k8s_allowed_egress_ipv6_ips", texts, nil},
	{"bastion_allowed_ports", rules, nil},
	{"bastion_allowed_ports_ipv6", rules, nil},
	{"master_allowed_ports", rules, nil},
	{"master_allowed_ports_ipv6", rules, list{ping6}},
	{"worker_allowed_ports", rules, list{rule("tcp", 30000, 32767, everyone4)}},
	{"worker_allowed_ports_ipv6", rules, list{rule("tcp", 30000, 32767, everyone6), ping6}},
	{"extra_sec_groups", cty.Bool, nil},
	{"extra_sec_groups_name", cty.String, nil},
}

// needless are the rest of Terraform's variables: its own plumbing, and the settings of GlusterFS hosts.
var needless = []string{
	"group_vars_path", "router_internal_port_id", "wait_for_floatingip",
	"flavor_gfs_node", "gfs_root_volume_size_in_gb", "gfs_volume_size_in_gb", "image_gfs", "image_gfs_uuid", "ssh_user_gfs",
}
