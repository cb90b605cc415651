---
# The cluster's infrastructure. docs/variables.md lists every variable.

# Names every resource. (cluster_name is kubespray's DNS domain.)
openstack_cluster_name: mycluster

# An entry of clouds.yaml. Without it: OS_CLOUD, or the variables of an openrc file.
# openstack_cloud: mycloud

## Servers: see `openstack image list` and `openstack flavor list`

image: ubuntu-24.04
ssh_user: ubuntu
flavor_k8s_master: m1.medium
flavor_k8s_node: m1.medium
# public_key_path: ~/.ssh/id_ed25519.pub

number_of_k8s_masters: 3
# These are reached through a master, or through a bastion if there is one.
number_of_k8s_nodes_no_floating_ip: 2
# number_of_bastions: 1

# Hosts can also be described one by one, and then removed one by one.
# k8s_nodes:
#   big:
#     flavor: m1.large
#     root_volume_size_in_gb: 100

## Addresses

# Floating IPs that the project already has, for the masters in order. Berth never releases them.
# Without the list, it allocates its own.
# k8s_master_fips:
#   - 203.0.113.11
#   - 203.0.113.12
#   - 203.0.113.13

# Needed only if the cloud has several external networks.
# floatingip_pool: public

k8s_master_loadbalancer_enabled: true
# k8s_master_loadbalancer_public_ip: 203.0.113.10

## Firewall

# Who may reach SSH and the API. Nobody may until you say so: add this machine's public address.
# k8s_allowed_remote_ips:
#   - 198.51.100.7/32

## Kubernetes on OpenStack

# Lets Services have load balancers. Kubespray takes its credentials from an openrc file's variables.
# cloud_controller_enabled: true
