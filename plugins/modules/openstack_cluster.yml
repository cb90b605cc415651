---
# Written by `make generate` from internal/spec/options.go. Do not edit.
DOCUMENTATION:
  attributes:
    check_mode:
      description: Plans, and writes nothing.
      support: full
    diff_mode:
      description: Shows the plan.
      support: full
  author: The Berth authors
  description:
    - Makes the network, security groups, servers, floating IPs and API load balancer of one cluster match the options.
    - The cloud holds all state. A run that was interrupted is continued by the next.
    - Only what carries the cluster's marker is changed or deleted. A floating IP that you supplied is never released.
  module: openstack_cluster
  notes:
    - Logs in as the openstack client does, with clouds.yaml or the variables of an openrc file.
    - Use C(timeout) in place of the task keyword of that name, which would leave the module running.
  options:
    additional_server_groups:
      description: More server groups, by name, for the server_group key of a host.
      type: dict
      suboptions:
        policy:
          description: The group's policy.
          type: str
          required: true
          choices:
            - affinity
            - anti-affinity
            - soft-affinity
            - soft-anti-affinity
    az_list:
      description: Zones that masters and etcd hosts take in turn. Defaults to nova if there is such a zone, else to the cloud's choice.
      type: list
      elements: str
    az_list_node:
      description: Like C(az_list), for workers.
      type: list
      elements: str
    bastion_allowed_ports:
      description: More ports to open on bastions.
      type: list
      elements: dict
      suboptions:
        port_range_max:
          description: Last port (by default the first), or the ICMP code.
          type: int
        port_range_min:
          description: First port, or the ICMP type. 0 means any.
          type: int
        protocol:
          description: Protocol name or number.
          type: str
          default: tcp
        remote_ip_prefix:
          description: Who may connect. Defaults to the cluster's subnet; for IPv6, to its hosts.
          type: str
    bastion_allowed_ports_ipv6:
      description: Like C(bastion_allowed_ports), for IPv6.
      type: list
      elements: dict
      suboptions:
        port_range_max:
          description: Last port (by default the first), or the ICMP code.
          type: int
        port_range_min:
          description: First port, or the ICMP type. 0 means any.
          type: int
        protocol:
          description: Protocol name or number.
          type: str
          default: tcp
        remote_ip_prefix:
          description: Who may connect. Defaults to the cluster's subnet; for IPv6, to its hosts.
          type: str
    bastion_allowed_remote_ips:
      description: Who may SSH to the bastions. Defaults to k8s_allowed_remote_ips.
      type: list
      elements: str
    bastion_allowed_remote_ipv6_ips:
      description: Like C(bastion_allowed_remote_ips), for IPv6.
      type: list
      elements: str
    bastion_fips:
      description: Like C(k8s_master_fips), for bastions.
      type: list
      elements: str
    bastion_root_volume_size_in_gb:
      description: Like C(master_root_volume_size_in_gb), for bastions.
      type: int
      default: 0
    cloud:
      description: An entry of clouds.yaml. Defaults to OS_CLOUD, and then to the OS_* variables of an openrc file.
      type: str
    cloud_controller_enabled:
      description: Set up kubespray's external OpenStack cloud controller for this network and cloud.
      type: bool
      default: false
    cluster_name:
      description: Names the cluster's resources and marks them as its own.
      type: str
      required: true
    config_drive:
      description: Give new servers their metadata on a config drive.
      type: bool
      default: false
    delete_service_loadbalancers:
      description: On destroy, also delete the load balancers that Kubernetes made on the cluster's own subnet.
      type: bool
      default: false
    dns_nameservers:
      description: DNS servers for the subnet. Unset leaves them to the cloud.
      type: list
      elements: str
    etcd_root_volume_size_in_gb:
      description: Like C(master_root_volume_size_in_gb), for etcd hosts.
      type: int
      default: 0
    etcd_server_group_policy:
      description: Like C(master_server_group_policy), for etcd hosts.
      type: str
      choices:
        - affinity
        - anti-affinity
        - soft-affinity
        - soft-anti-affinity
    external_net:
      description: Name or ID of the router's external network. Defaults to floatingip_pool, or to the only one.
      type: str
    extra_sec_groups:
      description: Give masters and workers one more security group each, whose rules are yours and never touched.
      type: bool
      default: false
    extra_sec_groups_name:
      description: The ending of those groups' names.
      type: str
      default: custom
    flavor_bastion:
      description: Flavor name or ID of bastions.
      type: str
      default: "3"
    flavor_etcd:
      description: Flavor name or ID of etcd hosts.
      type: str
      default: "3"
    flavor_gfs_node:
      description: Accepted and unnecessary.
      type: raw
    flavor_k8s_master:
      description: Flavor name or ID of masters.
      type: str
      default: "3"
    flavor_k8s_node:
      description: Flavor name or ID of workers.
      type: str
      default: "3"
    floatingip_pool:
      description: Name or ID of the network that floating IPs come from. Defaults to external_net.
      type: str
    force_null_port_security:
      description: Never send the port security setting, for clouds that forbid it.
      type: bool
      default: false
    gfs_root_volume_size_in_gb:
      description: Accepted and unnecessary.
      type: raw
    gfs_volume_size_in_gb:
      description: Accepted and unnecessary.
      type: raw
    group_vars_path:
      description: Accepted and unnecessary.
      type: raw
    image:
      description: Image name or ID. Needed only while a server is to be created.
      type: str
    image_gfs:
      description: Accepted and unnecessary.
      type: raw
    image_gfs_uuid:
      description: Accepted and unnecessary.
      type: raw
    image_master:
      description: Image name or ID for masters and etcd hosts.
      type: str
    image_master_uuid:
      description: Image ID for masters and etcd hosts. Outranks the other three.
      type: str
    image_uuid:
      description: Image ID. Outranks image and image_master.
      type: str
    inventory_file:
      description: Write the inventory to this file, and remove it on destroy. A file that Berth did not write for this cluster is never replaced.
      type: str
    inventory_only:
      description: Change nothing in the cloud; give the inventory of what is there, with the hosts in remove_hosts last.
      type: bool
      default: false
    k8s_allowed_address_pairs:
      description: Ranges that masters and workers may send from. Unencapsulated pod networks need kube_pods_subnet and kube_service_addresses here.
      type: list
      elements: str
    k8s_allowed_egress_ips:
      description: What the hosts may connect to.
      type: list
      elements: str
      default:
        - 0.0.0.0/0
    k8s_allowed_egress_ipv6_ips:
      description: Like C(k8s_allowed_egress_ips), for IPv6.
      type: list
      elements: str
      default:
        - ::/0
    k8s_allowed_remote_ips:
      description: Who may SSH to every host. Defaults to nobody.
      type: list
      elements: str
    k8s_allowed_remote_ips_ipv6:
      description: Like C(k8s_allowed_remote_ips), for IPv6.
      type: list
      elements: str
    k8s_master_fips:
      description: Floating IPs of the project for the masters that have one, in order. They are never released.
      type: list
      elements: str
    k8s_master_loadbalancer_availability_zone:
      description: Octavia availability zone. Defaults to the cloud's.
      type: str
    k8s_master_loadbalancer_connect_timeout:
      description: Seconds to wait for a master to accept a connection.
      type: int
      default: 5
    k8s_master_loadbalancer_enabled:
      description: Put an Octavia load balancer in front of the masters.
      type: bool
      default: false
    k8s_master_loadbalancer_flavor:
      description: Octavia flavor name or ID. Defaults to the cloud's.
      type: str
    k8s_master_loadbalancer_idle_timeout:
      description: Seconds that a quiet connection, such as kubectl exec, stays open.
      type: int
      default: 3600
    k8s_master_loadbalancer_listener_port:
      description: The port that it listens on.
      type: int
      default: 6443
    k8s_master_loadbalancer_monitor:
      description: How masters are checked. readyz asks /readyz over HTTPS; it needs anonymous access to the API, and a provider other than ovn. none is for providers without monitors.
      type: str
      choices:
        - tcp
        - readyz
        - none
      default: tcp
    k8s_master_loadbalancer_monitor_delay:
      description: Seconds between checks.
      type: int
      default: 5
    k8s_master_loadbalancer_monitor_max_retries:
      description: Passed checks that admit a master.
      type: int
      default: 1
    k8s_master_loadbalancer_monitor_max_retries_down:
      description: Failed checks that take one out.
      type: int
      default: 3
    k8s_master_loadbalancer_monitor_timeout:
      description: Seconds that a check may take.
      type: int
      default: 3
    k8s_master_loadbalancer_private:
      description: Give it no floating IP.
      type: bool
      default: false
    k8s_master_loadbalancer_provider:
      description: Octavia provider. Defaults to the cloud's.
      type: str
    k8s_master_loadbalancer_public_ip:
      description: A floating IP of the project for it. By default one is allocated.
      type: str
    k8s_master_loadbalancer_server_port:
      description: The port that kube-apiserver listens on. Defaults to kube_apiserver_port; if both are set, they must agree.
      type: int
    k8s_master_loadbalancer_vip:
      description: Its fixed address on the cluster's subnet.
      type: str
    k8s_masters:
      description: Masters described one by one, in addition to the counted ones. Key KEY makes the host CLUSTER-k8s-KEY.
      type: dict
      suboptions:
        az:
          description: Availability zone. Defaults to the first of the role's zones.
          type: str
        cloudinit:
          description: Extra partitions and DHCP settings, applied by cloud-init.
          type: dict
          suboptions:
            extra_partitions:
              description: Partitions to create, format as ext4 and mount.
              type: list
              elements: dict
              suboptions:
                mount_path:
                  description: Where to mount it.
                  type: str
                partition_end:
                  description: Where it ends, or -1 for the end of the disk.
                  type: str
                partition_path:
                  description: The new partition, such as /dev/vda2.
                  type: str
                partition_start:
                  description: Where it starts, such as 10GB.
                  type: str
                volume_path:
                  description: The disk, such as /dev/vda.
                  type: str
            netplan_critical_dhcp_interface:
              description: An interface that keeps its address while DHCP is unreachable.
              type: str
        etcd:
          description: Whether the master runs etcd.
          type: bool
          default: true
        extra_groups:
          description: More inventory groups.
          type: list
          elements: str
        flavor:
          description: Flavor name or ID. Defaults to the role's.
          type: str
        floating_ip:
          description: Whether the host has a floating IP.
          type: bool
          default: false
        image_id:
          description: Image name or ID. Defaults to the role's.
          type: str
        network_id:
          description: Name or ID of an existing network to use in place of the cluster's.
          type: str
        reserved_floating_ip:
          description: A floating IP of the project for this host. Needs floating_ip.
          type: str
        root_volume_size_in_gb:
          description: Size of the root volume, or 0 for the flavor's disk. Defaults to the role's.
          type: int
        server_group:
          description: A key of additional_server_groups.
          type: str
        subnet_cidr:
          description: Picks one of the subnets of network_id, if it has several.
          type: str
        user_data:
          description: This host's own user data.
          type: str
        volume_type:
          description: Type of the root volume. Defaults to the role's.
          type: str
    k8s_node_fips:
      description: Like C(k8s_master_fips), for workers.
      type: list
      elements: str
    k8s_nodes:
      description: Workers described one by one, in addition to the counted ones. Key KEY makes the host CLUSTER-k8s-node-KEY.
      type: dict
      suboptions:
        az:
          description: Availability zone. Defaults to the first of the role's zones.
          type: str
        cloudinit:
          description: Extra partitions and DHCP settings, applied by cloud-init.
          type: dict
          suboptions:
            extra_partitions:
              description: Partitions to create, format as ext4 and mount.
              type: list
              elements: dict
              suboptions:
                mount_path:
                  description: Where to mount it.
                  type: str
                partition_end:
                  description: Where it ends, or -1 for the end of the disk.
                  type: str
                partition_path:
                  description: The new partition, such as /dev/vda2.
                  type: str
                partition_start:
                  description: Where it starts, such as 10GB.
                  type: str
                volume_path:
                  description: The disk, such as /dev/vda.
                  type: str
            netplan_critical_dhcp_interface:
              description: An interface that keeps its address while DHCP is unreachable.
              type: str
        extra_groups:
          description: More inventory groups.
          type: list
          elements: str
        flavor:
          description: Flavor name or ID. Defaults to the role's.
          type: str
        floating_ip:
          description: Whether the host has a floating IP.
          type: bool
          default: false
        image_id:
          description: Image name or ID. Defaults to the role's.
          type: str
        network_id:
          description: Name or ID of an existing network to use in place of the cluster's.
          type: str
        reserved_floating_ip:
          description: A floating IP of the project for this host. Needs floating_ip.
          type: str
        root_volume_size_in_gb:
          description: Size of the root volume, or 0 for the flavor's disk. Defaults to the role's.
          type: int
        server_group:
          description: A key of additional_server_groups.
          type: str
        subnet_cidr:
          description: Picks one of the subnets of network_id, if it has several.
          type: str
        user_data:
          description: This host's own user data.
          type: str
        volume_type:
          description: Type of the root volume. Defaults to the role's.
          type: str
    kube_apiserver_port:
      description: Kubespray's own port for kube-apiserver, which the firewall and the load balancer follow. Defaults to k8s_master_loadbalancer_server_port, or 6443.
      type: int
    kube_pods_subnet:
      description: Kubespray's own range for pods. The hosts' subnet must lie outside it.
      type: str
      default: 10.233.64.0/18
    kube_service_addresses:
      description: Kubespray's own range for Services. The hosts' subnet must lie outside it.
      type: str
      default: 10.233.0.0/18
    master_allowed_ports:
      description: More ports to open on masters.
      type: list
      elements: dict
      suboptions:
        port_range_max:
          description: Last port (by default the first), or the ICMP code.
          type: int
        port_range_min:
          description: First port, or the ICMP type. 0 means any.
          type: int
        protocol:
          description: Protocol name or number.
          type: str
          default: tcp
        remote_ip_prefix:
          description: Who may connect. Defaults to the cluster's subnet; for IPv6, to its hosts.
          type: str
    master_allowed_ports_ipv6:
      description: Like C(master_allowed_ports), for IPv6.
      type: list
      elements: dict
      suboptions:
        port_range_max:
          description: Last port (by default the first), or the ICMP code.
          type: int
        port_range_min:
          description: First port, or the ICMP type. 0 means any.
          type: int
        protocol:
          description: Protocol name or number.
          type: str
          default: tcp
        remote_ip_prefix:
          description: Who may connect. Defaults to the cluster's subnet; for IPv6, to its hosts.
          type: str
    master_allowed_remote_ips:
      description: Who may reach the API, directly or through the load balancer. Defaults to k8s_allowed_remote_ips.
      type: list
      elements: str
    master_allowed_remote_ipv6_ips:
      description: Like C(master_allowed_remote_ips), for IPv6.
      type: list
      elements: str
    master_root_volume_size_in_gb:
      description: Root volume of masters, or 0 for the flavor's disk.
      type: int
      default: 0
    master_server_group_policy:
      description: Put the masters in a server group with this policy.
      type: str
      choices:
        - affinity
        - anti-affinity
        - soft-affinity
        - soft-anti-affinity
    master_volume_type:
      description: Type of the masters' root volumes. Defaults to the type named Default if there is one, else to the cloud's.
      type: str
    network_dns_domain:
      description: The network's DNS domain.
      type: str
    network_mtu:
      description: The network's MTU. Unset leaves it to the cloud.
      type: int
    network_name:
      description: Name of the network to create (by default CLUSTER-network), or name or ID of the existing one.
      type: str
    node_root_volume_size_in_gb:
      description: Like C(master_root_volume_size_in_gb), for workers.
      type: int
      default: 0
    node_server_group_policy:
      description: Like C(master_server_group_policy), for workers.
      type: str
      choices:
        - affinity
        - anti-affinity
        - soft-affinity
        - soft-anti-affinity
    node_volume_type:
      description: Like C(master_volume_type), for workers.
      type: str
    number_of_bastions:
      description: SSH jump hosts, each with a floating IP.
      type: int
      default: 0
    number_of_etcd:
      description: Hosts that run only etcd.
      type: int
      default: 0
    number_of_gfs_nodes_no_floating_ip:
      description: Must be 0, as kubespray has dropped GlusterFS.
      type: int
      default: 0
    number_of_k8s_masters:
      description: Masters with etcd and a floating IP. With no masters described, the length of k8s_master_fips, or 1.
      type: int
    number_of_k8s_masters_no_etcd:
      description: Masters with a floating IP and no etcd.
      type: int
      default: 0
    number_of_k8s_masters_no_floating_ip:
      description: Masters with etcd and no floating IP.
      type: int
      default: 0
    number_of_k8s_masters_no_floating_ip_no_etcd:
      description: Masters with neither.
      type: int
      default: 0
    number_of_k8s_nodes:
      description: Workers with a floating IP.
      type: int
      default: 0
    number_of_k8s_nodes_no_floating_ip:
      description: Workers without one.
      type: int
      default: 0
    other_variables:
      description: Names of the other variables in scope. A near miss of one of Berth's is an error.
      type: list
      elements: str
    own_variables:
      description: Variables of your own that only look like Berth's, and encrypted files that hold none of Berth's. Neither then stops a run.
      type: list
      elements: str
    port_security_enabled:
      description: False turns security groups off. Unset follows the network, where it is normally on.
      type: bool
    public_key_path:
      description: A file of SSH public keys for new servers. Defaults to the first of id_ed25519.pub, id_ecdsa.pub and id_rsa.pub in ~/.ssh.
      type: str
    region_name:
      description: The region. Defaults to OS_REGION_NAME, the cloud entry's, or the only one.
      type: str
    remove_hosts:
      description: Names of servers, or of the load balancer, that the input no longer describes and that may be deleted.
      type: list
      elements: str
    replace_hosts:
      description: 'Names of hosts whose servers are gone, and that may be built again although they lose something by it: a master''s or an etcd member''s state, or what was attached by hand.'
      type: list
      elements: str
    router_id:
      description: Name or ID of an existing router to attach the subnet to.
      type: str
    router_internal_port_id:
      description: Accepted and unnecessary.
      type: raw
    ssh_public_keys:
      description: The team's SSH public keys. New servers get them beside those in public_key_path.
      type: list
      elements: str
    ssh_user:
      description: The image's login user.
      type: str
      default: ubuntu
    ssh_user_gfs:
      description: Accepted and unnecessary.
      type: raw
    state:
      description: Whether the cluster should exist. Destroying needs only the cluster's name.
      type: str
      choices:
        - present
        - absent
      default: present
    subnet_cidr:
      description: Range of the subnet, by default 10.0.0.0/24. On an existing network with several subnets, it picks one.
      type: str
    supplementary_addresses_in_ssl_keys:
      description: Kubespray's own list of names for the API's certificate. The cluster's public addresses are added to it.
      type: list
      elements: str
    supplementary_master_groups:
      description: More inventory groups for masters, such as kube_node.
      type: list
      elements: str
    supplementary_node_groups:
      description: More inventory groups for workers.
      type: list
      elements: str
    timeout:
      description: Seconds for the whole run.
      type: int
      default: 1800
    use_access_ip:
      description: Make hosts reach each other on their floating IPs. The firewall must then admit those.
      type: bool
      default: false
    use_existing_network:
      description: Use the network network_name as it is, and create no network, subnet or router.
      type: bool
      default: false
    use_neutron:
      description: False means the same as use_existing_network.
      type: bool
      default: true
    user_data:
      description: 'User data for new servers, such as a #cloud-config document.'
      type: str
    wait_for_floatingip:
      description: Accepted and unnecessary.
      type: raw
    worker_allowed_ports:
      description: Ports to open on workers. Defaults to the NodePorts, for the cluster's subnet.
      type: list
      elements: dict
      default:
        - port_range_max: 32767
          port_range_min: 30000
      suboptions:
        port_range_max:
          description: Last port (by default the first), or the ICMP code.
          type: int
        port_range_min:
          description: First port, or the ICMP type. 0 means any.
          type: int
        protocol:
          description: Protocol name or number.
          type: str
          default: tcp
        remote_ip_prefix:
          description: Who may connect. Defaults to the cluster's subnet; for IPv6, to its hosts.
          type: str
    worker_allowed_ports_ipv6:
      description: Like C(worker_allowed_ports), for IPv6, where nothing is opened by default.
      type: list
      elements: dict
      suboptions:
        port_range_max:
          description: Last port (by default the first), or the ICMP code.
          type: int
        port_range_min:
          description: First port, or the ICMP type. 0 means any.
          type: int
        protocol:
          description: Protocol name or number.
          type: str
          default: tcp
        remote_ip_prefix:
          description: Who may connect. Defaults to the cluster's subnet; for IPv6, to its hosts.
          type: str
  short_description: Manage the OpenStack infrastructure of a kubespray cluster
  version_added: 0.1.0
EXAMPLES: |
  - name: Build three masters on reserved addresses, behind a load balancer
    berth.kubespray.openstack_cluster:
      cluster_name: mycluster
      image: ubuntu-24.04
      flavor_k8s_master: m1.medium
      k8s_master_fips: [203.0.113.11, 203.0.113.12, 203.0.113.13]
      k8s_master_loadbalancer_enabled: true
      k8s_allowed_remote_ips: [198.51.100.0/24]
      inventory_file: inventory/mycluster/hosts.yml
    register: cluster

  - name: Destroy the cluster, keeping the reserved addresses
    berth.kubespray.openstack_cluster:
      cluster_name: mycluster
      state: absent
RETURN:
  hosts:
    description: The hosts in a stable order, each with C(name), C(id), C(ip), C(floating_ip) and C(groups).
    returned: success
    type: list
    elements: dict
  k8s_master_fips:
    description: The masters' floating IPs in order, supplied or allocated.
    returned: success
    type: list
    elements: str
  loadbalancer:
    description: Its C(id), C(provider), C(vip), C(floating_ip) and C(port), or null if there is none.
    returned: success
    type: dict
  inventory:
    description: An inventory for kubespray, in the structure of Ansible's YAML plugin.
    returned: success
    type: dict
  scope:
    description: Where the run acted, as C(cloud), C(auth_url), C(project_id), C(project_name) and C(region).
    returned: after the login
    type: dict
  drift:
    description: The differences that were left alone, each with C(name), C(what), C(remedy) and C(command).
    returned: if there are any
    type: list
    elements: dict
