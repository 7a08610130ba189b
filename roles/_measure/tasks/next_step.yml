---
- name: Analyse the runs so far, and plan the next step  # noqa: run-once[task]
  quiclab.testbed.next_step:
    step: "{{ plan_step }}"
  register: __measure_next
  run_once: true

- name: Record the next step
  ansible.builtin.set_fact:
    plan_step: "{{ __measure_next.step }}"

- name: Replace the builds, if the step needs others
  when: plan_step.builds is defined
  block:
    - name: Forget the last step's builds
      ansible.builtin.set_fact:
        build_installed: {}

    - name: Provision and build
      ansible.builtin.include_role:
        name: quiclab.testbed._provision
        tasks_from: cached

- name: Tune, measure and fetch
  ansible.builtin.include_tasks: main.yml
