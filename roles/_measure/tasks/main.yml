---
# The hosts must have been provisioned for `plan_step`, in a play with any_errors_fatal.
- name: Measure each run of the step
  ansible.builtin.include_tasks: run.yml
  loop: "{{ plan_step.parts }}"
  loop_control:
    loop_var: __measure_run
    label: "{{ __measure_run.output }}"

# A `precision`, a night's suspect cells and a bisection each add steps.
- name: Take the next step, unless this one was the last
  ansible.builtin.include_tasks: next_step.yml
  when: plan_step.question | length > 0
