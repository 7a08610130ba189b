---
- name: Change the link
  when: __link_request.values() | reject('in', ['direct', 'default']) | length > 0
  block:
    - name: Provide the tools
      ansible.builtin.import_tasks: provide.yml

    - name: Emulate the link
      ansible.builtin.import_tasks: apply.yml
      vars:
        link_request: "{{ __link_request }}"
