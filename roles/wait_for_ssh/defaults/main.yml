---
openstack_wait_for_ssh: true
openstack_wait_for_ssh_timeout: 600
wait_for_ssh_hosts: "{{ groups.all }}"
wait_for_ssh_enabled: "{{ openstack_wait_for_ssh }}"
wait_for_ssh_timeout: "{{ openstack_wait_for_ssh_timeout }}"
