---
provision_variables:
  openstack_cluster_name: cluster_name
  k8s_master_fips: k8s_master_fips
  supplementary_addresses_in_ssl_keys: supplementary_addresses_in_ssl_keys
  cloud_controller_enabled: cloud_controller_enabled
