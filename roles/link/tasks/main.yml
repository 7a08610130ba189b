---
- name: Change the link
  when: __link_request.values() | reject('in', ['direct', 'default']) | length > 0
  block:
    - name: Address the test link, unless the base role has run
      ansible.builtin.include_role:
        name: quiclab.testbed.base
      when: base_host is not defined

    - name: Provide nftables and the relay
      ansible.builtin.import_tasks: provide.yml

    - name: Emulate the link
      ansible.builtin.import_tasks: apply.yml
      vars:
        link_request: "{{ __link_request }}"
