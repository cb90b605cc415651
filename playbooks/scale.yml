---
- name: Build the new hosts
  ansible.builtin.import_playbook: provision.yml

- name: Join them to Kubernetes
  vars:
    berth_kubespray_playbook: scale
  ansible.builtin.import_playbook: "{{ lookup('ansible.builtin.template', playbook_dir ~ '/kubespray.j2') | trim }}"
