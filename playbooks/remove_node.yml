---
- name: Prepare the removal
  hosts: localhost
  gather_facts: false
  become: false
  tags: always
  tasks:
    - name: Read the names
      ansible.builtin.set_fact:
        berth_departing: "{{ [node | default('')] | flatten | join(',') | split(',') | map('trim') | select | list }}"

    - name: Require a name
      ansible.builtin.fail:
        msg: Take the hosts out of the variables, then name them with -e node=NAME,NAME.
      when: berth_departing | length == 0

    - name: Check that the cloud's part can be done
      ansible.builtin.import_role:
        name: provision
      vars:
        provision_title: Show what will be deleted
        provision_options:
          remove_hosts: "{{ berth_departing }}"
      check_mode: true
      diff: true

    - name: Write the inventory with the departing hosts
      ansible.builtin.import_role:
        name: provision
      vars:
        provision_title: Write the inventory with the departing hosts
        provision_options:
          remove_hosts: "{{ berth_departing }}"
          inventory_only: true

    - name: Load the inventory
      ansible.builtin.meta: refresh_inventory

    - name: Refuse names that are not hosts
      vars:
        berth_unknown: "{{ berth_departing | difference(berth_cluster.hosts | map(attribute='name')) }}"
      ansible.builtin.fail:
        msg: >-
          The cluster has no host named {{ berth_unknown | join(', ') }}. To remove the load balancer,
          or what is left of a deleted server, add -e without_kubernetes=true.
      when:
        - berth_unknown | length > 0
        - not without_kubernetes | default(false) | bool

- name: Take the hosts out of Kubernetes and etcd
  vars:
    berth_kubespray_playbook: remove_node
  ansible.builtin.import_playbook: "{{ lookup('ansible.builtin.template', playbook_dir ~ '/kubespray.j2') | trim }}"

- name: Delete their servers
  ansible.builtin.import_playbook: delete_servers.yml
