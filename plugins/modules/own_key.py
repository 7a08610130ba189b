#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: own_key
short_description: Give a server the private key of a user's own certificate, for as long as a run holds it
description:
  - The key travels encrypted for a one-time key pair of the host, so no temporary file or log of Ansible's has it.
  - It stays in the host's memory, and is removed when the hold ends, however that happens.
author: The quiclab developers (!UNKNOWN)
options:
  cert_dir:
    description: The controller's directory with the certificates and the key.
    type: str
    required: true
  name:
    description: The name of the key's file on the host. The action plugin fills this in.
    type: str
  envelope:
    description: The encrypted key. The action plugin fills this in, after a first call has returned the public key.
    type: str
"""

EXAMPLES = """
- name: Give the server its key
  quiclab.testbed.own_key: {cert_dir: /etc/letsencrypt/live/example.org}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import host, sealed_keys


def main() -> None:
    module = AnsibleModule({"cert_dir": {"required": True}, "name": {}, "envelope": {}})
    name, envelope = module.params["name"], module.params["envelope"]
    try:
        if not envelope:
            module.exit_json(changed=True, recipient=sealed_keys.offer(name))
        sealed_keys.receive(name, envelope)
    except (host.HostError, OSError) as error:
        module.fail_json(msg=f"cert_dir: cannot keep the key on this host: {error}")
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
