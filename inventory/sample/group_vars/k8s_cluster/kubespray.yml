---
# Kubespray's own variables go here. The files of its sample's group_vars can be copied in beside Berth's.

# Leaves a kubeconfig for the cluster's public address in this inventory's artifacts/admin.conf.
kubeconfig_localhost: true

# More names for the API's certificate. Berth adds the cluster's public addresses.
# supplementary_addresses_in_ssl_keys:
#   - k8s.example.com
