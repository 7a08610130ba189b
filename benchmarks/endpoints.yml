---
# Builds the endpoints and quiche's unpatched examples in the lab, and copies them to `endpoints_dir`.
- name: Provision
  ansible.builtin.import_playbook: ../playbooks/provision.yml

- name: Collect the programs
  hosts: clients
  gather_facts: false
  vars:
    endpoints_dir: "{{ lookup('ansible.builtin.env', 'ENDPOINTS_DIR') }}"
  tasks:
    - name: Build quiche's examples
      ansible.builtin.include_role:
        name: quiclab.testbed.build
      vars:
        build_recipe:
          name: quiche-examples
          source:
            crate: quiche
            version: 0.30.0
            sha256: 52b35a721a2a56797347929745fa783fc99e680d9484b80324ce40106b75493a
          needs: [boringssl]
          steps:
            - [env, BORING_BSSL_PATH=$BORINGSSL_PREFIX, cargo, install, --locked, --no-track, --path, source,
               --example, http3-client, --example, http3-server, --root, $PREFIX]

    - name: Install rsync
      ansible.builtin.include_role:
        name: quiclab.testbed.packages
      vars:
        packages_names: [rsync]

    - name: Fetch the programs and a certificate
      ansible.posix.synchronize:
        mode: pull
        src: "{{ (build_installed[item].prefix ~ '/bin') if item in build_installed else certs_directories[item] }}/"
        dest: "{{ endpoints_dir }}/{{ item }}/"
        use_ssh_args: true
      loop: [quiche, lsquic, msquic, nginx, quiche-examples, rsa2048]
