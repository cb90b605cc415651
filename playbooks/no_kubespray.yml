---
- name: Stop short of kubespray
  hosts: localhost
  gather_facts: false
  become: false
  tags: always
  vars:
    berth_get_kubespray: >-
      Kubespray was not found. Set KUBESPRAY_DIR to a checkout of it, or install its collection
      kubernetes_sigs.kubespray, and run this playbook again.
  tasks:
    - name: Say what to do next
      ansible.builtin.debug:
        msg: "Kubernetes is left as it is. {{ berth_get_kubespray }}"
      when: berth_kubespray_playbook != 'remove_node'

    - name: Keep hosts that cannot leave Kubernetes first
      ansible.builtin.fail:
        msg: >-
          No server was deleted: a host must leave Kubernetes and etcd first. {{ berth_get_kubespray }}
          If Kubernetes is not on these hosts, add -e without_kubernetes=true.
      when:
        - berth_kubespray_playbook == 'remove_node'
        - not without_kubernetes | default(false) | bool
