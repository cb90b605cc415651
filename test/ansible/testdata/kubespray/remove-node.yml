---
# Fails on the hosts named in failing_hosts. Kubespray reports a declined question as a failure of all that depart.
- name: Stand in for kubespray's gathering of facts
  hosts: k8s_cluster
  gather_facts: false
  tasks:
    - name: Fail if told to
      ansible.builtin.fail:
      when: inventory_hostname in failing_hosts | default('') | split(',') | difference(node | split(','))

- name: Stand in for kubespray's removal
  hosts: "{{ node | default('nothing') }}"
  gather_facts: false
  tasks:
    - name: Fail if told to
      ansible.builtin.fail:
      when: inventory_hostname in failing_hosts | default('') | split(',')

    - name: Pretend
      ansible.builtin.debug:
        msg: kubespray's remove-node on {{ inventory_hostname }} through {{ groups.kube_control_plane | first }}
      tags: reset
