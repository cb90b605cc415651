---
# The module's page without its options, which the generator adds.
DOCUMENTATION:
  module: openstack_cluster
  short_description: Manage the OpenStack infrastructure of a kubespray cluster
  version_added: 0.1.0
  author: The Berth authors
  description:
    - Makes the network, security groups, servers, floating IPs and API load balancer of one cluster match the options.
    - The cloud holds all state. A run that was interrupted is continued by the next.
    - Only what carries the cluster's marker is changed or deleted. A floating IP that you supplied is never released.
  attributes:
    check_mode:
      description: Plans, and writes nothing.
      support: full
    diff_mode:
      description: Shows the plan.
      support: full
  notes:
    - Logs in as the openstack client does, with clouds.yaml or the variables of an openrc file.
    - Use C(timeout) in place of the task keyword of that name, which would leave the module running.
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
