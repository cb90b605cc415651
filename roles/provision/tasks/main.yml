---
- name: "{{ provision_title }}"
  provision_cluster:
    variables: "{{ provision_variables }}"
    not_variables: "{{ provision_not_variables }}"
    settings: "{{ provision_settings }}"
    options: "{{ provision_options }}"
  register: berth_cluster
