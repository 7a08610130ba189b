---
- name: Check that this machine can run the lab
  ansible.builtin.import_tasks: check.yml

- name: Stop a running lab that is to gain or lose its middle hosts
  ansible.builtin.include_tasks: rewire.yml
  when: __lab_status.rc == 0 and not __lab_is_wired_as_asked

- name: Refuse a running lab that has too few hosts
  ansible.builtin.fail:
    msg: >-
      lab_pairs: the lab is running with fewer pairs. Stop it with playbooks/lab_down.yml -e lab_keep_disks=true.
  when: __lab_status.rc == 0 and __lab_last_socket is not exists

- name: Create and start the lab
  when: __lab_status.rc != 0
  become: "{{ __lab_become }}"
  block:
    - name: Check the release of the lab's disks
      ansible.builtin.import_tasks: suite.yml

    - name: Install the lab's tools
      ansible.builtin.include_role:
        name: quiclab.testbed.packages
      vars:
        packages_names: "{{ __lab_controller_packages }}"

    - name: Build the Debian image
      ansible.builtin.include_tasks: image.yml

    - name: Create the hosts' directories and keys
      ansible.builtin.include_tasks: hosts.yml

    - name: Start the hosts
      ansible.builtin.include_tasks: start.yml
