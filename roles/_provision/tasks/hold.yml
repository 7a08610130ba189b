---
- name: Hold the host
  quiclab.testbed.tuning:
    state: held
    run: "{{ plan_step.id }}"
    seconds: "{{ provision_hold_seconds }}"
    keep_renewing: true
  tags: [always]
