---
openstack_cluster_name: demo
image: ubuntu-24.04
flavor_k8s_master: m1.medium
k8s_master_fips: [127.77.1.1, 127.77.1.2, 127.77.1.3]
k8s_master_loadbalancer_enabled: true
k8s_allowed_remote_ips: [198.51.100.0/24]
public_key_path: contrib/demo/key.pub
# Simulated servers do not boot.
openstack_wait_for_ssh: false
