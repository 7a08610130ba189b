---
- name: Use the hosts
  ignore_unreachable: true
  vars:
    provision_plan: "{{ __nightly_plan }}"
  block:
    - name: Provision
      ansible.builtin.include_role:
        name: quiclab.testbed.provision
      when: certs_directories is not defined

    - name: Measure
      ansible.builtin.include_role:
        name: quiclab.testbed.measure
      loop: "{{ hostvars.localhost.nightly_parts }}"
      loop_control:
        loop_var: measure_plan
        label: "{{ measure_plan.output }}"
  rescue:
    - name: Release the hosts
      quiclab.testbed.tuning:
        state: released
        run: "{{ __nightly_plan.id }}"
      register: __nightly_released
      any_errors_fatal: false
      # The night is broken either way, and the next task keeps the cause.
      failed_when: false

    - name: Keep the fault for the verdict
      ansible.builtin.set_fact:
        __nightly_stopped: true
        __nightly_fault: "{{ (inventory_hostname ~ ': ' ~ __nightly_why) if __nightly_why else '' }}"
      vars:
        __nightly_why: "{{ ansible_failed_result.msg | default(__nightly_released.msg | default('')) | trim }}"

# any_errors_fatal counts rescued hosts as failed, and Ansible would end the playbook here with exit code 0.
- name: Let the playbook go on to its verdict
  ansible.builtin.meta: clear_host_errors
