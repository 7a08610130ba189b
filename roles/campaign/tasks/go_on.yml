---
- name: Ask for the next step
  ansible.builtin.import_tasks: ask.yml

- name: Forget the builds that the next step replaces
  ansible.builtin.set_fact:
    build_installed: {}  # noqa: var-naming[no-role-prefix]
  when: campaign_step.builds is defined

- name: Take the next step
  ansible.builtin.include_tasks: step.yml
