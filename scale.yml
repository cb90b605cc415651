---
- name: Add hosts to the cluster
  ansible.builtin.import_playbook: playbooks/scale.yml
