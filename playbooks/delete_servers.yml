---
# The end of remove_node.yml. These plays have no tags, so a run that picks some of kubespray's tasks deletes nothing.

# Ansible goes on with a playbook as long as some host is left, but a host that has failed runs no more tasks.
- name: Find out how kubespray ended
  hosts: all
  gather_facts: false
  become: false
  tasks:
    - name: Note the hosts that have not failed
      ansible.builtin.group_by:
        key: berth_unfailed
      changed_when: false

- name: Delete the servers
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Keep the servers unless kubespray succeeded
      vars:
        berth_involved: >-
          {{ query('ansible.builtin.inventory_hostnames', ansible_limit | default('all'))
             | union(berth_departing) | intersect(groups.all) }}
        berth_unfinished: "{{ berth_involved | difference(groups.berth_unfailed | default([])) }}"
      ansible.builtin.fail:
        msg: >-
          No server was deleted: kubespray did not finish on {{ berth_unfinished | sort | join(', ') }}.
          For a host that no longer answers, add -e reset_nodes=false -e allow_ungraceful_removal=true.
      when: berth_unfinished | length > 0

    - name: Delete the servers and what only they used
      ansible.builtin.import_role:
        name: provision
      vars:
        provision_title: Delete the servers and what only they used
        provision_options:
          remove_hosts: "{{ berth_departing }}"
