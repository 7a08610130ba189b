#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: own_key
short_description: Give a host the private key of a user's own certificate, for as long as a run holds it
description: The key stays in memory, and is removed when the hold ends, however that happens.
author: The quiclab developers
options:
  cert_dir:
    description: The controller's directory with C(ca.pem), C(cert.pem) and C(priv.key).
    type: str
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import host


def main() -> None:
    module = AnsibleModule({"name": {"required": True}, "key": {"required": True, "no_log": True}})
    try:
        for directory in (host.SCRATCH, host.KEYS):
            directory.mkdir(mode=0o700, exist_ok=True)
        (host.KEYS / module.params["name"]).write_text(module.params["key"])
    except OSError as error:
        module.fail_json(msg=f"cert_dir: cannot keep the key on this host: {error}")
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
