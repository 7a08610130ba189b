---
- name: Look for cached facts of the same needs on an unchanged host
  quiclab.testbed.provisioned:
    step: "{{ plan_step }}"
  register: __provision_cache

- name: Provision the hosts, or reuse cached facts
  vars:
    __provision_is_cached: "{{ ansible_play_batch | map('extract', hostvars, ['__provision_cache', 'facts']) is all }}"
  block:
    - name: Reuse the cached facts
      ansible.builtin.set_fact:
        base_host: "{{ __provision_cache.facts.base_host }}"
        build_installed: "{{ __provision_cache.facts.build_installed }}"
        certs_directories: "{{ __provision_cache.facts.certs_directories }}"
      when: __provision_is_cached

    - name: Provision and build
      ansible.builtin.include_tasks: main.yml
      when: not __provision_is_cached

    - name: Cache the facts
      quiclab.testbed.provisioned:
        step: "{{ plan_step }}"
        key: "{{ __provision_cache.key }}"
      when: not __provision_is_cached and __provision_cache.key is not none
