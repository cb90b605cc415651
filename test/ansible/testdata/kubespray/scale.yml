---
- name: Stand in for kubespray
  hosts: k8s_cluster
  gather_facts: false
  tasks:
    - name: Pretend
      ansible.builtin.debug:
        msg: kubespray's scale on {{ inventory_hostname }}
