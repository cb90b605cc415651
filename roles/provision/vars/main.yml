---
# Written by `make generate` from internal/spec/options.go. Do not edit.
provision_not_variables:
  ansible_check_mode: run the playbook with --check, or berth plan
  check_mode: run the playbook with --check, or berth plan
  cloud: write openstack_cloud
  inventory_file: only the module takes it
  inventory_only: only the module takes it
  other_variables: only the module takes it
  own_variables: write openstack_own_variables
  region_name: write openstack_region_name
  remove_hosts: run remove-node.yml with -e node=A,B, or berth apply --remove-host
  replace_hosts: give it for one run, with -e replace_hosts=A,B or berth apply --replace-host
  state: run destroy.yml or berth destroy
  timeout: write openstack_timeout
  without_kubernetes: give it for one run, with -e
provision_settings:
  - openstack_wait_for_ssh
  - openstack_wait_for_ssh_timeout
provision_variables:
  additional_server_groups: additional_server_groups
  az_list: az_list
  az_list_node: az_list_node
  bastion_allowed_ports: bastion_allowed_ports
  bastion_allowed_ports_ipv6: bastion_allowed_ports_ipv6
  bastion_allowed_remote_ips: bastion_allowed_remote_ips
  bastion_allowed_remote_ipv6_ips: bastion_allowed_remote_ipv6_ips
  bastion_fips: bastion_fips
  bastion_root_volume_size_in_gb: bastion_root_volume_size_in_gb
  cloud_controller_enabled: cloud_controller_enabled
  config_drive: config_drive
  delete_service_loadbalancers: delete_service_loadbalancers
  dns_nameservers: dns_nameservers
  etcd_root_volume_size_in_gb: etcd_root_volume_size_in_gb
  etcd_server_group_policy: etcd_server_group_policy
  external_net: external_net
  extra_sec_groups: extra_sec_groups
  extra_sec_groups_name: extra_sec_groups_name
  flavor_bastion: flavor_bastion
  flavor_etcd: flavor_etcd
  flavor_gfs_node: flavor_gfs_node
  flavor_k8s_master: flavor_k8s_master
  flavor_k8s_node: flavor_k8s_node
  floatingip_pool: floatingip_pool
  force_null_port_security: force_null_port_security
  gfs_root_volume_size_in_gb: gfs_root_volume_size_in_gb
  gfs_volume_size_in_gb: gfs_volume_size_in_gb
  group_vars_path: group_vars_path
  image: image
  image_gfs: image_gfs
  image_gfs_uuid: image_gfs_uuid
  image_master: image_master
  image_master_uuid: image_master_uuid
  image_uuid: image_uuid
  k8s_allowed_address_pairs: k8s_allowed_address_pairs
  k8s_allowed_egress_ips: k8s_allowed_egress_ips
  k8s_allowed_egress_ipv6_ips: k8s_allowed_egress_ipv6_ips
  k8s_allowed_remote_ips: k8s_allowed_remote_ips
  k8s_allowed_remote_ips_ipv6: k8s_allowed_remote_ips_ipv6
  k8s_master_fips: k8s_master_fips
  k8s_master_loadbalancer_availability_zone: k8s_master_loadbalancer_availability_zone
  k8s_master_loadbalancer_connect_timeout: k8s_master_loadbalancer_connect_timeout
  k8s_master_loadbalancer_enabled: k8s_master_loadbalancer_enabled
  k8s_master_loadbalancer_flavor: k8s_master_loadbalancer_flavor
  k8s_master_loadbalancer_idle_timeout: k8s_master_loadbalancer_idle_timeout
  k8s_master_loadbalancer_listener_port: k8s_master_loadbalancer_listener_port
  k8s_master_loadbalancer_monitor: k8s_master_loadbalancer_monitor
  k8s_master_loadbalancer_monitor_delay: k8s_master_loadbalancer_monitor_delay
  k8s_master_loadbalancer_monitor_max_retries: k8s_master_loadbalancer_monitor_max_retries
  k8s_master_loadbalancer_monitor_max_retries_down: k8s_master_loadbalancer_monitor_max_retries_down
  k8s_master_loadbalancer_monitor_timeout: k8s_master_loadbalancer_monitor_timeout
  k8s_master_loadbalancer_private: k8s_master_loadbalancer_private
  k8s_master_loadbalancer_provider: k8s_master_loadbalancer_provider
  k8s_master_loadbalancer_public_ip: k8s_master_loadbalancer_public_ip
  k8s_master_loadbalancer_server_port: k8s_master_loadbalancer_server_port
  k8s_master_loadbalancer_vip: k8s_master_loadbalancer_vip
  k8s_masters: k8s_masters
  k8s_node_fips: k8s_node_fips
  k8s_nodes: k8s_nodes
  kube_apiserver_port: kube_apiserver_port
  kube_pods_subnet: kube_pods_subnet
  kube_service_addresses: kube_service_addresses
  master_allowed_ports: master_allowed_ports
  master_allowed_ports_ipv6: master_allowed_ports_ipv6
  master_allowed_remote_ips: master_allowed_remote_ips
  master_allowed_remote_ipv6_ips: master_allowed_remote_ipv6_ips
  master_root_volume_size_in_gb: master_root_volume_size_in_gb
  master_server_group_policy: master_server_group_policy
  master_volume_type: master_volume_type
  network_dns_domain: network_dns_domain
  network_mtu: network_mtu
  network_name: network_name
  node_root_volume_size_in_gb: node_root_volume_size_in_gb
  node_server_group_policy: node_server_group_policy
  node_volume_type: node_volume_type
  number_of_bastions: number_of_bastions
  number_of_etcd: number_of_etcd
  number_of_gfs_nodes_no_floating_ip: number_of_gfs_nodes_no_floating_ip
  number_of_k8s_masters: number_of_k8s_masters
  number_of_k8s_masters_no_etcd: number_of_k8s_masters_no_etcd
  number_of_k8s_masters_no_floating_ip: number_of_k8s_masters_no_floating_ip
  number_of_k8s_masters_no_floating_ip_no_etcd: number_of_k8s_masters_no_floating_ip_no_etcd
  number_of_k8s_nodes: number_of_k8s_nodes
  number_of_k8s_nodes_no_floating_ip: number_of_k8s_nodes_no_floating_ip
  openstack_cloud: cloud
  openstack_cluster_name: cluster_name
  openstack_own_variables: own_variables
  openstack_region_name: region_name
  openstack_timeout: timeout
  port_security_enabled: port_security_enabled
  public_key_path: public_key_path
  router_id: router_id
  router_internal_port_id: router_internal_port_id
  ssh_public_keys: ssh_public_keys
  ssh_user: ssh_user
  ssh_user_gfs: ssh_user_gfs
  subnet_cidr: subnet_cidr
  supplementary_addresses_in_ssl_keys: supplementary_addresses_in_ssl_keys
  supplementary_master_groups: supplementary_master_groups
  supplementary_node_groups: supplementary_node_groups
  use_access_ip: use_access_ip
  use_existing_network: use_existing_network
  use_neutron: use_neutron
  user_data: user_data
  wait_for_floatingip: wait_for_floatingip
  worker_allowed_ports: worker_allowed_ports
  worker_allowed_ports_ipv6: worker_allowed_ports_ipv6
