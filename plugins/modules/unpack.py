#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: unpack
short_description: Unpack a tar archive from the controller into a directory, which is made if it is missing
description:
  - M(ansible.builtin.unarchive) takes several round trips, and inspects each file to say whether it has changed.
author: The quiclab developers (!UNKNOWN)
attributes:
  check_mode:
    description: The task is skipped.
    support: none
options:
  src:
    description: The archive, on the controller.
    type: path
    required: true
  dest:
    description: The directory on the host.
    type: path
    required: true
  touch:
    description: Give the files the current time.
    type: bool
    default: false
  mark:
    description: An empty file to make in O(dest) once all else is there.
    type: str
"""

EXAMPLES = """
- name: Install a build
  quiclab.testbed.unpack:
    src: hello.tar.gz
    dest: /opt/hello
    mark: .installed
"""

import os
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule


def main() -> None:
    module = AnsibleModule(
        {
            "src": {"type": "path", "required": True},
            "dest": {"type": "path", "required": True},
            "touch": {"type": "bool", "default": False},
            "mark": {"type": "str"},
        }
    )
    destination = Path(module.params["dest"])
    tar = ["tar", "--extract", "--no-same-owner", f"--file={module.params['src']}", f"--directory={destination}"]
    if module.params["touch"]:
        tar.append("--touch")
    os.umask(0o022)
    try:
        destination.mkdir(parents=True, exist_ok=True)
        module.run_command(tar, check_rc=True)
        if module.params["mark"]:
            (destination / module.params["mark"]).touch()
    except OSError as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
