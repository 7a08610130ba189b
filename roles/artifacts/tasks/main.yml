---
# rsync checks each file's checksum before it gives the file its name.
- name: Fetch the raw data
  ansible.posix.synchronize:
    mode: pull
    src: "{{ __artifacts_on_host }}/"
    dest: "{{ artifacts_output }}/raw/{{ inventory_hostname }}/"
    archive: false
    recursive: true
    times: true
    use_ssh_args: true
    ssh_connection_multiplexing: true
    verify_host: true
    rsync_opts: [--exclude=/timeouts.json]
  become: false
