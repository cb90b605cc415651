---
- name: Build the infrastructure
  ansible.builtin.import_playbook: provision.yml

- name: Install Kubernetes
  vars:
    berth_kubespray_playbook: cluster
  ansible.builtin.import_playbook: "{{ lookup('ansible.builtin.template', playbook_dir ~ '/kubespray.j2') | trim }}"
