---
- name: Build the cluster and install Kubernetes
  ansible.builtin.import_playbook: playbooks/cluster.yml
