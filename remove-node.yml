---
- name: Remove hosts from the cluster
  ansible.builtin.import_playbook: playbooks/remove_node.yml
