---
openstack_wait_for_ssh: true
openstack_wait_for_ssh_timeout: 600

# When false, only the first master and the last host are tried.
wait_for_ssh_everywhere: true
