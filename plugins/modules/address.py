#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: address
short_description: Give the test interface its address, or take back one that was given
description: The address lasts until the next boot. One that the host had by itself is never removed.
author: The quiclab developers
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
    ours, entry = host.read_json(record) or [], [interface, str(address)]
    before = {"addresses": found["addresses"], "up": found["up"]}
    others = [each for each in found["addresses"] if each != str(address)]
    has = others != found["addresses"]
    commands, after = [], before
    if module.params["state"] == "present":
        # An IPv6 address is unusable until duplicate detection ends.
        commands += [["address", "add", str(address), "dev", interface, *["nodad"] * (address.version == 6)]] * (
            not has
        )
        commands += [["link", "set", "dev", interface, "up"]] * (not found["up"])
        after, ours = (
            {"addresses": found["addresses"] + [str(address)] * (not has), "up": True},
            ours + [entry] * (not has),
        )
    elif has and entry in ours:
        commands, after = [["address", "delete", str(address), "dev", interface]], {**before, "addresses": others}
        ours = [each for each in ours if each != entry]
    if commands and not module.check_mode:
        for command in commands:
            host.run("ip", *command)
        record.parent.mkdir(parents=True, exist_ok=True)
        write_json(record, ours)
    return {"changed": bool(commands), "diff": {"before": before, "after": after}}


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
