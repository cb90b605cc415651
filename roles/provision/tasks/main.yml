---
- name: "{{ provision_title }}"
  provision_cluster:
    variables: "{{ provision_variables }}"
    options: "{{ provision_options }}"
  register: berth_cluster
