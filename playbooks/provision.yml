---
- name: Build the cluster's infrastructure
  hosts: localhost
  gather_facts: false
  become: false
  # Tags choose among kubespray's tasks, which need a current inventory whichever they are.
  tags: always
  tasks:
    - name: Make the cloud match the variables
      ansible.builtin.import_role:
        name: provision

    - name: Load the inventory
      ansible.builtin.meta: refresh_inventory

    - name: Show the addresses
      ansible.builtin.debug:
        msg:
          cloud: "{{ berth_cluster.scope.cloud }}"
          project: "{{ berth_cluster.scope.project_name }}"
          region: "{{ berth_cluster.scope.region }}"
          inventory: "{{ berth_cluster.inventory_file }}"
          hosts: "{{ berth_cluster.hosts | length }}"
          k8s_master_fips: "{{ berth_cluster.k8s_master_fips }}"
          loadbalancer: "{{ berth_cluster.loadbalancer or 'none' }}"
      when: not ansible_check_mode

    - name: Wait for the hosts
      ansible.builtin.import_role:
        name: wait_for_ssh
      vars:
        # Of the known hosts, two prove the way in. A recreated server goes last.
        wait_for_ssh_hosts: "{{ berth_cluster.new_hosts + groups.kube_control_plane[:1] + [berth_cluster.hosts[-1].name] }}"
        # As a master sees them, which localhost does not.
        wait_for_ssh_enabled: "{{ berth_cluster.settings.openstack_wait_for_ssh | default(openstack_wait_for_ssh) }}"
        wait_for_ssh_timeout: "{{ berth_cluster.settings.openstack_wait_for_ssh_timeout | default(openstack_wait_for_ssh_timeout) }}"
