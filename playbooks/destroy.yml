---
- name: Destroy the cluster
  hosts: localhost
  gather_facts: false
  become: false
  vars:
    provision_options:
      state: absent
  tasks:
    - name: Show what would be deleted
      ansible.builtin.import_role:
        name: provision
      vars:
        provision_title: Show what would be deleted
      check_mode: true
      diff: true

    - name: Get consent
      when: berth_cluster is changed and not ansible_check_mode
      block:
        - name: Ask first
          ansible.builtin.pause:
            prompt: >-
              This deletes the cluster {{ berth_cluster.cluster_name }} and the data on its hosts, in cloud {{ berth_cluster.scope.cloud }},
              project {{ berth_cluster.scope.project_name }}, region {{ berth_cluster.scope.region }}. Type its name to go on
          register: berth_answer
          when: confirm_destroy is undefined

        - name: Stop without the cluster's name
          ansible.builtin.fail:
            msg: >-
              Nothing was deleted. Type {{ berth_cluster.cluster_name }} when asked,
              or pass -e confirm_destroy={{ berth_cluster.cluster_name }}.
          when: confirm_destroy | default(berth_answer.user_input) | string | trim != berth_cluster.cluster_name

    # Also when the cloud has nothing left, for hosts.yml may remain.
    - name: Delete it
      ansible.builtin.import_role:
        name: provision
      vars:
        provision_title: Delete the cluster
      when: not ansible_check_mode
