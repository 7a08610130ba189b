---
- name: Create the lab's directory
  ansible.builtin.file:
    path: "{{ lab_dir }}"
    state: directory
    mode: "0700"
  when: not __lab_dir.stat.exists

- name: Install the init scripts
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: "{{ lab_dir }}/{{ item }}"
    mode: "0755"
  loop: "{{ __lab_scripts }}"

- name: Create the hosts' directories
  ansible.builtin.file:
    path: "{{ lab_dir }}/{{ item.name }}"
    state: directory
    mode: "0700"
  loop: "{{ __lab_hosts }}"
  loop_control:
    label: "{{ item.name }}"

- name: Record the release of the disks
  ansible.builtin.copy:
    content: "{{ lab_suite }}"
    dest: "{{ __lab_suite_file }}"
    mode: "0644"

- name: Generate each host's ssh key
  ansible.builtin.command:
    argv: [ssh-keygen, -q, -t, ed25519, -N, "", -C, "", -f, "{{ lab_dir }}/{{ item.name }}/host_key"]
    creates: "{{ lab_dir }}/{{ item.name }}/host_key"
  loop: "{{ __lab_hosts }}"
  loop_control:
    label: "{{ item.name }}"

- name: Read the hosts' public keys
  ansible.builtin.slurp:
    src: "{{ lab_dir }}/{{ item.name }}/host_key.pub"
  loop: "{{ __lab_hosts }}"
  register: __lab_host_keys

# An earlier instance's ssh master would hang every new connection.
- name: Remove the last instance's sockets and keys
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: ["{{ __lab_run_dir }}", "{{ lab_dir }}/log"]

- name: Create the directories for the ssh sockets and keys
  ansible.builtin.file:
    path: "{{ item.path }}"
    state: directory
    owner: "{{ item.owner }}"
    mode: "{{ item.mode }}"
  loop:
    - {path: "{{ __lab_run_dir | dirname }}", owner: root, mode: "0755"}
    - {path: "{{ __lab_run_dir }}", owner: "{{ ansible_facts['effective_user_id'] | string }}", mode: "0700"}
  loop_control:
    label: "{{ item.path }}"

- name: Generate the controller's ssh key
  ansible.builtin.command:
    argv: [ssh-keygen, -q, -t, ed25519, -N, "", -C, "", -f, "{{ __lab_run_dir }}/key"]
    creates: "{{ __lab_run_dir }}/key"
  become: false

- name: Configure ssh
  ansible.builtin.template:
    src: "{{ item }}.j2"
    dest: "{{ __lab_run_dir }}/{{ item }}"
    mode: "0600"
  loop: [ssh_config, known_hosts]
  become: false
