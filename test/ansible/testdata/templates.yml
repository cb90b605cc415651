---
# Takes the place of kubespray's cluster.yml: runs its checks and evaluates its templates, but installs nothing.
- name: Check the inventory
  ansible.builtin.import_playbook: boilerplate.yml

- name: Evaluate the templates
  hosts: k8s_cluster:etcd
  gather_facts: false
  roles:
    - kubespray_defaults
    - network_facts
  tasks:
    - name: Collect the certificate's names
      ansible.builtin.include_tasks: certificate_names.yml
      when: inventory_hostname == groups.kube_control_plane[0]

    - name: Write down the results
      ansible.builtin.copy:
        dest: "{{ playbook_dir }}/result.json"
        content: "{{ {'endpoint': kube_apiserver_global_endpoint, 'names': apiserver_sans, 'etcd': etcd_peer_addresses} | to_json }}"
        mode: "0600"
      when: inventory_hostname == groups.kube_control_plane[0]
