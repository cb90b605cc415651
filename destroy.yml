---
- name: Destroy the cluster
  ansible.builtin.import_playbook: playbooks/destroy.yml
