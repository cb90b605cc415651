package spec

import (
	"regexp"
	"slices"
)

// input holds the variables as given. Load turns it into a Cluster.
type input struct {
	Cluster

	state, publicKeyPath, image, imageUUID, imageMaster, imageMasterUUID, userData string
	useNeutron, forceNullPortSecurity, extraSecGroups                              bool
	extraSecGroupsName                                                             string
	timeoutSeconds, glusterHosts                                                   int
	teamKeys                                                                       []PublicKey
	podRange, serviceRange                                                         string
	apiPort                                                                        any
	otherVariables, ownVariables                                                   []string
	loadBalancerEnabled, loadBalancerPrivate                                       bool
	loadBalancer                                                                   LoadBalancer
	loadBalancerIP                                                                 string

	bastions, etcdHosts, nodes, privateNodes                  int
	masters                                                   *int
	mastersNoEtcd, privateMasters, privateMastersNoEtcd       int
	bastion, etcd, master, node                               roleInput
	masterMap, nodeMap                                        map[string]hostInput
	additionalServerGroups                                    map[string]string
	sshIPs, sshIPs6, apiIPs, apiIPs6, bastionIPs, bastionIPs6 []string
	egressIPs, egressIPs6                                     []string
	unnecessary                                               []any
}

// roleInput is what the hosts of one role share.
type roleInput struct {
	flavor, volumeType, serverGroupPolicy string
	volumeSize                            int
	zones, groups, floatingIPs            []string
	ports, ports6                         []portInput
}

// hostInput is an entry of k8s_masters or k8s_nodes.
type hostInput struct {
	zone, flavor, reservedIP, image, volumeType, network, subnet, serverGroup, userData string
	floatingIP                                                                          bool
	etcd                                                                                *bool
	volumeSize                                                                          *int
	groups                                                                              []string
	cloudInit                                                                           *cloudInit
}

type portInput struct {
	protocol, prefix string
	from, to         int
}

// unnecessaryOptions mean nothing without Terraform, or without GlusterFS.
var unnecessaryOptions = []string{
	"wait_for_floatingip", "group_vars_path", "router_internal_port_id", "gfs_root_volume_size_in_gb",
	"gfs_volume_size_in_gb", "image_gfs", "image_gfs_uuid", "ssh_user_gfs", "flavor_gfs_node",
}

var (
	clusterName = matching(regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,38}[a-z0-9])?$`),
		"at most 40 lower-case letters, digits, dashes and dots (it becomes part of host names)")
	certificateName = matching(regexp.MustCompile(`^[\w*:.-]{1,253}$`), "an address or a DNS name")
	anyText         = scalar("str", "a name", func(text string) (string, bool) { return text, true })
	plainWord       = matching(regexp.MustCompile(`^[\w.-]{1,64}$`), "a word of letters, digits, dashes and dots")
)

func section(title string, options ...Option) []Option {
	for i := range options {
		options[i].Section = title
	}
	return options
}

func (in *input) options() []Option {
	return slices.Concat(in.runOptions(), in.hostOptions(), in.machineOptions(), in.networkOptions(), in.firewallOptions(),
		in.loadBalancerOptions(), in.inventoryOptions(), in.terraformOptions())
}

func (in *input) runOptions() []Option {
	return section("Cluster and login",
		option("cluster_name", &in.Name, clusterName, "", "Required. Names the cluster's resources and marks them as its own.").spelled(groupVarsName),
		option("state", &in.state, oneOf("present", "absent"), "present", "Whether the cluster should exist. Destroying needs only the cluster's name.").spelled(""),
		option("cloud", &in.Cloud, name, "", "An entry of clouds.yaml. Defaults to OS_CLOUD, and then to the OS_* variables of an openrc file.").spelled("openstack_cloud"),
		option("region_name", &in.Region, name, "", "The region. Defaults to OS_REGION_NAME, the cloud entry's, or the only one.").spelled("openstack_region_name"),
		option("timeout", &in.timeoutSeconds, number(1, 86400), "1800", "Seconds for the whole run.").spelled("openstack_timeout"),
		option("remove_hosts", &in.RemoveHosts, list(name), "", "Names of servers, or of the load balancer, that the input no longer describes and that may be deleted.").spelled(""),
		option("replace_hosts", &in.ReplaceHosts, list(name), "", "Names of hosts whose servers are gone, and that may be built again although they lose something by it: a master's or an etcd member's state, or what was attached by hand.").spelled(""),
		option("delete_service_loadbalancers", &in.DeleteServiceLoadBalancers, boolean, "false", "On destroy, also delete the load balancers that Kubernetes made on the cluster's own subnet."),
	)
}

func (in *input) hostOptions() []Option {
	return section("Hosts and floating IPs",
		option("number_of_k8s_masters", &in.masters, optional(count), "", "Masters with etcd and a floating IP. With no masters described, the length of k8s_master_fips, or 1."),
		option("number_of_k8s_masters_no_etcd", &in.mastersNoEtcd, count, "0", "Masters with a floating IP and no etcd."),
		option("number_of_k8s_masters_no_floating_ip", &in.privateMasters, count, "0", "Masters with etcd and no floating IP."),
		option("number_of_k8s_masters_no_floating_ip_no_etcd", &in.privateMastersNoEtcd, count, "0", "Masters with neither."),
		option("number_of_etcd", &in.etcdHosts, count, "0", "Hosts that run only etcd."),
		option("number_of_k8s_nodes", &in.nodes, count, "0", "Workers with a floating IP."),
		option("number_of_k8s_nodes_no_floating_ip", &in.privateNodes, count, "0", "Workers without one."),
		option("number_of_bastions", &in.bastions, count, "0", "SSH jump hosts, each with a floating IP."),
		option("k8s_masters", &in.masterMap, mapOf(object(masterKeys)), "", "Masters described one by one, in addition to the counted ones. Key KEY makes the host CLUSTER-k8s-KEY."),
		option("k8s_nodes", &in.nodeMap, mapOf(object(hostKeys)), "", "Workers described one by one, in addition to the counted ones. Key KEY makes the host CLUSTER-k8s-node-KEY."),
		option("k8s_master_fips", &in.master.floatingIPs, list(address), "", "Floating IPs of the project for the masters that have one, in order. They are never released."),
		option("k8s_node_fips", &in.node.floatingIPs, list(address), "", "The same for workers."),
		option("bastion_fips", &in.bastion.floatingIPs, list(address), "", "The same for bastions."),
	)
}

func hostKeys(h *hostInput) []Option {
	return []Option{
		option("az", &h.zone, name, "", "Availability zone. Defaults to the first of the role's zones."),
		option("flavor", &h.flavor, name, "", "Flavor name or ID. Defaults to the role's."),
		option("floating_ip", &h.floatingIP, boolean, "false", "Whether the host has a floating IP."),
		option("reserved_floating_ip", &h.reservedIP, address, "", "A floating IP of the project for this host. Needs floating_ip."),
		option("extra_groups", &h.groups, list(group), "", "More inventory groups."),
		option("image_id", &h.image, name, "", "Image name or ID. Defaults to the role's."),
		option("root_volume_size_in_gb", &h.volumeSize, optional(size), "", "Size of the root volume, or 0 for the flavor's disk. Defaults to the role's."),
		option("volume_type", &h.volumeType, name, "", "Type of the root volume. Defaults to the role's."),
		option("network_id", &h.network, name, "", "Name or ID of an existing network to use in place of the cluster's."),
		option("subnet_cidr", &h.subnet, range4, "", "Picks one of the subnets of network_id, if it has several."),
		option("server_group", &h.serverGroup, name, "", "A key of additional_server_groups."),
		option("cloudinit", &h.cloudInit, optional(object(cloudInitKeys)), "", "Extra partitions and DHCP settings, applied by cloud-init."),
		option("user_data", &h.userData, verbatim, "", "This host's own user data."),
	}
}

func masterKeys(h *hostInput) []Option {
	return append(hostKeys(h), option("etcd", &h.etcd, optional(boolean), "true", "Whether the master runs etcd."))
}

func (in *input) machineOptions() []Option {
	serverGroup := object(func(p *string) []Option {
		return []Option{option("policy", p, policy, "", "Required. The group's policy.")}
	})
	return section("Servers",
		option("image", &in.image, name, "", "Image name or ID. Needed only while a server is to be created."),
		option("image_uuid", &in.imageUUID, name, "", "Image ID. Outranks image and image_master."),
		option("image_master", &in.imageMaster, name, "", "Image name or ID for masters and etcd hosts."),
		option("image_master_uuid", &in.imageMasterUUID, name, "", "Image ID for masters and etcd hosts. Outranks the other three."),
		option("flavor_k8s_master", &in.master.flavor, name, "3", "Flavor name or ID of masters."),
		option("flavor_k8s_node", &in.node.flavor, name, "3", "Flavor name or ID of workers."),
		option("flavor_etcd", &in.etcd.flavor, name, "3", "Flavor name or ID of etcd hosts."),
		option("flavor_bastion", &in.bastion.flavor, name, "3", "Flavor name or ID of bastions."),
		option("master_root_volume_size_in_gb", &in.master.volumeSize, size, "0", "Root volume of masters, or 0 for the flavor's disk."),
		option("node_root_volume_size_in_gb", &in.node.volumeSize, size, "0", "The same for workers."),
		option("etcd_root_volume_size_in_gb", &in.etcd.volumeSize, size, "0", "The same for etcd hosts."),
		option("bastion_root_volume_size_in_gb", &in.bastion.volumeSize, size, "0", "The same for bastions."),
		option("master_volume_type", &in.master.volumeType, name, "", "Type of the masters' root volumes. Defaults to the type named Default if there is one, else to the cloud's."),
		option("node_volume_type", &in.node.volumeType, name, "", "The same for workers."),
		option("az_list", &in.master.zones, list(name), "", "Zones that masters and etcd hosts take in turn. Defaults to nova if there is such a zone, else to the cloud's choice."),
		option("az_list_node", &in.node.zones, list(name), "", "The same for workers."),
		option("master_server_group_policy", &in.master.serverGroupPolicy, policy, "", "Put the masters in a server group with this policy."),
		option("node_server_group_policy", &in.node.serverGroupPolicy, policy, "", "The same for workers."),
		option("etcd_server_group_policy", &in.etcd.serverGroupPolicy, policy, "", "The same for etcd hosts."),
		option("additional_server_groups", &in.additionalServerGroups, mapOf(serverGroup), "", "More server groups, by name, for the server_group key of a host."),
		option("public_key_path", &in.publicKeyPath, path, "", "A file of SSH public keys for new servers. Defaults to the first of id_ed25519.pub, id_ecdsa.pub and id_rsa.pub in ~/.ssh."),
		option("ssh_public_keys", &in.teamKeys, list(publicKey), "", "The team's SSH public keys. New servers get them beside those in public_key_path."),
		option("user_data", &in.userData, verbatim, "", "User data for new servers, such as a #cloud-config document."),
		option("config_drive", &in.ConfigDrive, boolean, "false", "Give new servers their metadata on a config drive."),
	)
}

func (in *input) networkOptions() []Option {
	n := &in.Network
	return section("Network",
		option("network_name", &n.Name, name, "", "Name of the network to create (by default CLUSTER-network), or name or ID of the existing one."),
		option("use_existing_network", &n.Existing, boolean, "false", "Use the network network_name as it is, and create no network, subnet or router."),
		option("use_neutron", &in.useNeutron, boolean, "true", "False means the same as use_existing_network."),
		option("subnet_cidr", &n.CIDR, range4, "", "Range of the subnet, by default 10.0.0.0/24. On an existing network with several subnets, it picks one."),
		option("dns_nameservers", &n.Nameservers, list(anyAddress), "", "DNS servers for the subnet. Unset leaves them to the cloud."),
		option("network_dns_domain", &n.DNSDomain, name, "", "The network's DNS domain."),
		option("network_mtu", &n.MTU, number(68, 65535), "", "The network's MTU. Unset leaves it to the cloud."),
		option("external_net", &n.External, name, "", "Name or ID of the router's external network. Defaults to floatingip_pool, or to the only one."),
		option("floatingip_pool", &n.Pool, name, "", "Name or ID of the network that floating IPs come from. Defaults to external_net."),
		option("router_id", &n.Router, name, "", "Name or ID of an existing router to attach the subnet to."),
		option("port_security_enabled", &n.PortSecurity, optional(boolean), "", "False turns security groups off. Unset follows the network, where it is normally on."),
		option("force_null_port_security", &in.forceNullPortSecurity, boolean, "false", "Never send the port security setting, for clouds that forbid it."),
		option("kube_pods_subnet", &in.podRange, kubernetesRange, "10.233.64.0/18", "Kubespray's own range for pods. The hosts' subnet must lie outside it."),
		option("kube_service_addresses", &in.serviceRange, kubernetesRange, "10.233.0.0/18", "Kubespray's own range for Services. The hosts' subnet must lie outside it."),
		option("k8s_allowed_address_pairs", &in.AddressPairs, list(anyRange), "", "Ranges that masters and workers may send from. Unencapsulated pod networks need kube_pods_subnet and kube_service_addresses here."),
	)
}

func portKeys(prefix reader[string]) reader[[]portInput] {
	return list(object(func(p *portInput) []Option {
		return []Option{
			option("protocol", &p.protocol, plainWord, "tcp", "Protocol name or number."),
			option("port_range_min", &p.from, number(0, 65535), "", "First port, or the ICMP type. 0 means any."),
			option("port_range_max", &p.to, number(0, 65535), "", "Last port (by default the first), or the ICMP code."),
			option("remote_ip_prefix", &p.prefix, prefix, "", "Who may connect. Defaults to the cluster's subnet; for IPv6, to its hosts."),
		}
	}))
}

func (in *input) firewallOptions() []Option {
	return section("Firewall",
		option("k8s_allowed_remote_ips", &in.sshIPs, list(range4), "", "Who may SSH to every host. Defaults to nobody."),
		option("k8s_allowed_remote_ips_ipv6", &in.sshIPs6, list(range6), "", "The same for IPv6."),
		option("master_allowed_remote_ips", &in.apiIPs, list(range4), "", "Who may reach the API, directly or through the load balancer. Defaults to k8s_allowed_remote_ips."),
		option("master_allowed_remote_ipv6_ips", &in.apiIPs6, list(range6), "", "The same for IPv6."),
		option("bastion_allowed_remote_ips", &in.bastionIPs, list(range4), "", "Who may SSH to the bastions. Defaults to k8s_allowed_remote_ips."),
		option("bastion_allowed_remote_ipv6_ips", &in.bastionIPs6, list(range6), "", "The same for IPv6."),
		option("k8s_allowed_egress_ips", &in.egressIPs, list(range4), `["0.0.0.0/0"]`, "What the hosts may connect to."),
		option("k8s_allowed_egress_ipv6_ips", &in.egressIPs6, list(range6), `["::/0"]`, "The same for IPv6."),
		option("master_allowed_ports", &in.master.ports, portKeys(range4), "", "More ports to open on masters."),
		option("master_allowed_ports_ipv6", &in.master.ports6, portKeys(range6), "", "The same for IPv6."),
		option("worker_allowed_ports", &in.node.ports, portKeys(range4), `[{"port_range_min": 30000, "port_range_max": 32767}]`, "Ports to open on workers. Defaults to the NodePorts, for the cluster's subnet."),
		option("worker_allowed_ports_ipv6", &in.node.ports6, portKeys(range6), "", "The same for IPv6, where nothing is opened by default."),
		option("bastion_allowed_ports", &in.bastion.ports, portKeys(range4), "", "More ports to open on bastions."),
		option("bastion_allowed_ports_ipv6", &in.bastion.ports6, portKeys(range6), "", "The same for IPv6."),
		option("extra_sec_groups", &in.extraSecGroups, boolean, "false", "Give masters and workers one more security group each, whose rules are yours and never touched."),
		option("extra_sec_groups_name", &in.extraSecGroupsName, name, "custom", "The ending of those groups' names."),
	)
}

func (in *input) loadBalancerOptions() []Option {
	const prefix = "k8s_master_loadbalancer_"
	lb := &in.loadBalancer
	return section("API load balancer",
		option(prefix+"enabled", &in.loadBalancerEnabled, boolean, "false", "Put an Octavia load balancer in front of the masters."),
		option(prefix+"public_ip", &in.loadBalancerIP, address, "", "A floating IP of the project for it. By default one is allocated."),
		option(prefix+"private", &in.loadBalancerPrivate, boolean, "false", "Give it no floating IP."),
		option(prefix+"vip", &lb.VIP, address, "", "Its fixed address on the cluster's subnet."),
		option(prefix+"listener_port", &lb.ListenerPort, tcpPort, "6443", "The port that it listens on."),
		option(prefix+"server_port", &lb.ServerPort, tcpPort, "", "The port that kube-apiserver listens on. Defaults to kube_apiserver_port; if both are set, they must agree."),
		option(prefix+"provider", &lb.Provider, plainWord, "", "Octavia provider. Defaults to the cloud's."),
		option(prefix+"flavor", &lb.Flavor, name, "", "Octavia flavor name or ID. Defaults to the cloud's."),
		option(prefix+"availability_zone", &lb.Zone, name, "", "Octavia availability zone. Defaults to the cloud's."),
		option(prefix+"idle_timeout", &lb.IdleSeconds, number(1, 2147483), "3600", "Seconds that a quiet connection, such as kubectl exec, stays open."),
		option(prefix+"connect_timeout", &lb.ConnectSeconds, number(1, 3600), "5", "Seconds to wait for a master to accept a connection."),
		option(prefix+"monitor", &lb.Monitor.Kind, oneOf("tcp", "readyz", "none"), "tcp", "How masters are checked. readyz asks /readyz over HTTPS; it needs anonymous access to the API, and a provider other than ovn. none is for providers without monitors."),
		option(prefix+"monitor_delay", &lb.Monitor.Delay, number(1, 3600), "5", "Seconds between checks."),
		option(prefix+"monitor_timeout", &lb.Monitor.Timeout, number(1, 3600), "3", "Seconds that a check may take."),
		option(prefix+"monitor_max_retries", &lb.Monitor.Up, number(1, 10), "1", "Passed checks that admit a master."),
		option(prefix+"monitor_max_retries_down", &lb.Monitor.Down, number(1, 10), "3", "Failed checks that take one out."),
	)
}

func (in *input) inventoryOptions() []Option {
	return section("Inventory",
		option("ssh_user", &in.SSHUser, matching(UserName, "a user name"), "ubuntu", "The image's login user."),
		option("supplementary_master_groups", &in.master.groups, list(group), "", "More inventory groups for masters, such as kube_node."),
		option("supplementary_node_groups", &in.node.groups, list(group), "", "More inventory groups for workers."),
		option("use_access_ip", &in.UseAccessIP, boolean, "false", "Make hosts reach each other on their floating IPs. The firewall must then admit those."),
		option(apiPortVariable, &in.apiPort, deferred(tcpPort), "", "Kubespray's own port for kube-apiserver, which the firewall and the load balancer follow. Defaults to k8s_master_loadbalancer_server_port, or 6443."),
		option(certificateNamesVariable, &in.CertificateNames, certificateNames, "", "Kubespray's own list of names for the API's certificate. The cluster's public addresses are added to it."),
		option("cloud_controller_enabled", &in.CloudController, boolean, "false", "Set up kubespray's external OpenStack cloud controller for this network and cloud."),
		option("inventory_file", &in.InventoryFile, path, "", "Write the inventory to this file, and remove it on destroy. A file that Berth did not write for this cluster is never replaced.").spelled(""),
		option("inventory_only", &in.InventoryOnly, boolean, "false", "Change nothing in the cloud; give the inventory of what is there, with the hosts in remove_hosts last.").spelled(""),
		option("other_variables", &in.otherVariables, list(anyText), "", "Names of the other variables in scope. A near miss of one of Berth's is an error.").spelled(""),
		option("own_variables", &in.ownVariables, list(anyText), "", "Variables of your own that only look like Berth's, and encrypted files that hold none of Berth's. Neither then stops a run.").spelled(ownVariablesName),
	)
}

func (in *input) terraformOptions() []Option {
	options := []Option{option("number_of_gfs_nodes_no_floating_ip", &in.glusterHosts, count, "0", "Must be 0, as kubespray has dropped GlusterFS.")}
	in.unnecessary = make([]any, len(unnecessaryOptions))
	for i, name := range unnecessaryOptions {
		options = append(options, option(name, &in.unnecessary[i], anything, "", "Accepted and unnecessary."))
	}
	return section("Left over from Terraform", options...)
}
