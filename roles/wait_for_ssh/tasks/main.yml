---
- name: Wait for SSH
  wait_for_logins:
    hosts: >-
      {{ wait_for_ssh_hosts if ansible_limit is undefined
         else wait_for_ssh_hosts | intersect(query('ansible.builtin.inventory_hostnames', ansible_limit)) }}
    timeout: "{{ wait_for_ssh_timeout }}"
  when: wait_for_ssh_enabled | bool and not ansible_check_mode
