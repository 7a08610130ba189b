---
- name: Use the hosts
  ignore_unreachable: true
  block:
    - name: Measure the night's campaign
      ansible.builtin.include_role:
        name: quiclab.testbed.campaign
      vars:
        campaign_plan: "{{ __nightly_plan | combine({'parts': hostvars.localhost.nightly_parts}) }}"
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
        __nightly_fault: "{{ (__nightly_where ~ __nightly_why) if __nightly_why else '' }}"
      vars:
        __nightly_where: >-
          {{ '' if ansible_failed_task.delegate_to | default('') == 'localhost' else inventory_hostname ~ ': ' }}
        __nightly_why: "{{ ansible_failed_result.msg | default(__nightly_released.msg | default('')) | trim }}"

# any_errors_fatal counts rescued hosts as failed, and Ansible would end the playbook here with exit code 0.
- name: Let the playbook go on to its verdict
  ansible.builtin.meta: clear_host_errors
