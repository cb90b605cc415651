---
# Converted from the variables of kubespray's Terraform.
openstack_cluster_name: "harbour"
public_key_path: "~/.ssh/harbour.pub"
image: "24.10"
ssh_user: "debian"
number_of_bastions: 1
number_of_etcd: 0
number_of_k8s_masters: 0
number_of_k8s_masters_no_etcd: 0
number_of_k8s_masters_no_floating_ip: 0
number_of_k8s_masters_no_floating_ip_no_etcd: 0
number_of_k8s_nodes: 0
number_of_k8s_nodes_no_floating_ip: 2
flavor_k8s_node: "4"
k8s_masters:
  master-2:
    az: "nova"
    etcd: true
    flavor: "010"
    floating_ip: true
    reserved_floating_ip: "203.0.113.7"
  master-10:
    az: "nova"
    etcd: true
    flavor: "3"
    floating_ip: false
  "no":
    az: "az2"
    etcd: true
    flavor: "m1.large"
    floating_ip: false
external_net: "6f1d3c0a-58b2-4e0f-9a77-2c4b1e8d9f30"
dns_nameservers:
  - "192.0.2.53"
master_allowed_remote_ips:
  - "198.51.100.0/24"
master_allowed_ports:
  - protocol: "icmp"
    port_range_min: 0
    port_range_max: 0
    remote_ip_prefix: "0.0.0.0/0"
  - port_range_min: 22
    port_range_max: 22
    remote_ip_prefix: "198.51.100.0/24"
worker_allowed_ports_ipv6: []
k8s_master_loadbalancer_enabled: true

# Terraform's defaults, where Berth's differ.
use_access_ip: true
network_name: "internal"
floatingip_pool: "external"
bastion_allowed_remote_ips:
  - "0.0.0.0/0"
bastion_allowed_remote_ipv6_ips:
  - "::/0"
master_allowed_remote_ipv6_ips:
  - "::/0"
master_allowed_ports_ipv6:
  - protocol: "ipv6-icmp"
    port_range_min: 0
    port_range_max: 0
    remote_ip_prefix: "::/0"
worker_allowed_ports:
  - protocol: "tcp"
    port_range_min: 30000
    port_range_max: 32767
    remote_ip_prefix: "0.0.0.0/0"
