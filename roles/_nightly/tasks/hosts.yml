---
- name: Hold the hosts
  ignore_unreachable: true
  block:
    - name: Record the plan's first step
      ansible.builtin.set_fact:
        plan_step: "{{ hostvars.localhost.plan_result }}"

    - name: Provision and build
      ansible.builtin.include_role:
        name: quiclab.testbed._provision
        tasks_from: cached

    - name: Tune, measure and fetch
      ansible.builtin.include_role:
        name: quiclab.testbed._measure
  rescue:
    - name: Release the hosts
      quiclab.testbed.tuning:
        state: released
        run: "{{ plan_step.id }}"
      register: __nightly_released
      any_errors_fatal: false
      # The night is broken either way, and the next task records the cause.
      failed_when: false

    # The fault is empty on a host that only stopped because another one did.
    - name: Record the fault for the verdict
      ansible.builtin.set_fact:
        __nightly_fault: "{{ (__nightly_where ~ __nightly_why) if __nightly_why else '' }}"
      vars:
        __nightly_on_controller: >-
          {{ ansible_failed_task.delegate_to | default('') == 'localhost'
             or ansible_failed_task.run_once | default(false) is true }}
        __nightly_where: "{{ '' if __nightly_on_controller else inventory_hostname ~ ': ' }}"
        __nightly_why: "{{ ansible_failed_result.msg | default(__nightly_released.msg | default('')) | trim }}"

# any_errors_fatal counts rescued hosts as failed, and Ansible would end the playbook here with exit code 0.
- name: Let the playbook go on to its verdict
  ansible.builtin.meta: clear_host_errors
