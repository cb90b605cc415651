---
# Berth writes the hosts into hosts.yml. Until then, these keep Ansible from warning of an empty inventory.
k8s_cluster:
  children:
    kube_control_plane:
    kube_node:
etcd:
