#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: address
short_description: Give the test interface its address, or remove one that this module added
description: The address lasts until the next boot. An address that the host had by itself is never removed.
author: The quiclab developers (!UNKNOWN)
attributes:
  check_mode:
    description: Shows what would change.
    support: full
  diff_mode:
    description: Shows the addresses before and after.
    support: full
options:
  interface:
    description: The test interface.
    type: str
    required: true
  address:
    description: The address with its prefix length.
    type: str
    required: true
  state:
    description: With V(present), the interface is also brought up.
    type: str
    choices: [present, absent]
    default: present
"""

EXAMPLES = """
- name: Address the test link
  quiclab.testbed.address:
    interface: enp1s0f0
    address: 198.19.0.1/24
"""

import ipaddress
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import host
from ..module_utils.model.files import write_json


def _act(module: AnsibleModule) -> dict[str, Any]:
    interface, address = module.params["interface"], ipaddress.ip_interface(module.params["address"])
    found, record = host.describe(interface), host.VOLATILE / "addresses.json"
    added, entry = host.read_json(record) or [], [interface, str(address)]
    addresses, is_up = list(found["addresses"]), found["up"]
    commands = []
    if module.params["state"] == "present":
        if str(address) not in addresses:
            # An IPv6 address is unusable until duplicate detection ends.
            flags = ["nodad"] if address.version == 6 else []
            commands.append(["address", "add", str(address), "dev", interface, *flags])
            addresses.append(str(address))
            added.append(entry)
        if not is_up:
            commands.append(["link", "set", "dev", interface, "up"])
            is_up = True
    elif str(address) in addresses and entry in added:
        commands.append(["address", "delete", str(address), "dev", interface])
        addresses.remove(str(address))
        added = [other for other in added if other != entry]
    if commands and not module.check_mode:
        for command in commands:
            host.run("ip", *command)
        record.parent.mkdir(parents=True, exist_ok=True)
        write_json(record, added)
    before = {"addresses": found["addresses"], "up": found["up"]}
    return {"changed": bool(commands), "diff": {"before": before, "after": {"addresses": addresses, "up": is_up}}}


def main() -> None:
    module = AnsibleModule(
        {
            "interface": {"type": "str", "required": True},
            "address": {"type": "str", "required": True},
            "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        },
        supports_check_mode=True,
    )
    try:
        module.exit_json(**_act(module))
    except (host.HostError, OSError, ValueError) as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
