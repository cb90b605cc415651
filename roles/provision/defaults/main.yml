---
provision_title: Make the cloud match the variables

# Options of openstack_cluster that a playbook decides, such as state and remove_hosts.
provision_options: {}
