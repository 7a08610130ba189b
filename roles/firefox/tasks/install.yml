---
- name: Announce Firefox
  quiclab.testbed.say:
    text: "{{ inventory_hostname }} {{ 'would get' if ansible_check_mode else 'gets' }} Firefox (110 MB, once)."
  changed_when: ansible_check_mode

- name: Install the pinned packages
  when: not ansible_check_mode
  block:
    - name: Remove another or an incomplete Firefox
      ansible.builtin.import_tasks: remove.yml

    - name: Install the toolchain, which has the conda client
      ansible.builtin.include_role:
        name: quiclab.testbed.toolchain

    # A browser runs as a user of its own, and root's umask may have closed /opt/quiclab to other users.
    - name: Create Firefox's directory, and let every user reach it
      ansible.builtin.file:
        path: "{{ item }}"
        state: directory
        mode: go+x
      loop: [/opt/quiclab, /opt/quiclab/browsers, "{{ __firefox_prefix }}"]

    - name: Download and unpack Firefox and geckodriver
      ansible.builtin.include_role:
        name: quiclab.testbed.toolchain
        tasks_from: conda
      vars:
        toolchain_conda_packages: "{{ firefox_conda_packages }}"
        toolchain_conda_prefix: "{{ __firefox_prefix }}"

    - name: Let every user read Firefox
      ansible.builtin.file:
        path: "{{ __firefox_prefix }}"
        mode: go=rX
        recurse: true
        follow: false

    - name: Link to the browser and its driver
      ansible.builtin.file:
        path: "{{ __firefox_prefix }}/{{ item.key }}"
        src: "{{ item.value }}"
        state: link
        follow: false
      loop: "{{ __firefox_programs | dict2items }}"
      loop_control:
        label: "{{ item.key }}"

    - name: Mark Firefox as installed
      ansible.builtin.copy:
        content: ""
        dest: "{{ __firefox_prefix }}/{{ __firefox_mark }}"
        mode: "0644"
