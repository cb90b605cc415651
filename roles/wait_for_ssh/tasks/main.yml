---
- name: Wait for SSH
  vars:
    wait_for_ssh_hosts: "{{ query('ansible.builtin.inventory_hostnames', 'k8s_cluster:etcd') }}"
    wait_for_ssh_sample: "{{ groups.kube_control_plane[:1] | union(wait_for_ssh_hosts[-1:]) }}"
  wait_for_logins:
    hosts: >-
      {{ (wait_for_ssh_hosts if wait_for_ssh_everywhere | bool else wait_for_ssh_sample)
         | intersect(query('ansible.builtin.inventory_hostnames', ansible_limit | default('all'))) }}
    timeout: "{{ openstack_wait_for_ssh_timeout }}"
  when: openstack_wait_for_ssh | bool and not ansible_check_mode
