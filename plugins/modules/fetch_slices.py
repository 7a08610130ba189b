#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: fetch_slices
short_description: Fetch the slices that a run has on a host
description:
  - It uses Ansible's own connection, and so its passwords and jump hosts. Small files come with the module's answer.
  - A file gets its name once its checksum matches, and never replaces one that is as new.
author: The quiclab developers (!UNKNOWN)
attributes:
  check_mode:
    description: The task is skipped.
    support: none
options:
  src:
    description: The run's directory on the host. If there is none, nothing is fetched.
    type: path
    required: true
  dest:
    description: The directory on the controller.
    type: path
    required: true
"""

EXAMPLES = """
- name: Fetch a run
  quiclab.testbed.fetch_slices:
    src: /var/lib/quiclab/runs/0123456789ab
    dest: rescued/raw/{{ inventory_hostname }}
"""

import base64
import hashlib
import stat
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

# Each file beyond this takes a transfer of its own, which is slow to start and needs no memory.
_INLINE_BYTES = 4 << 20


def _files(module: AnsibleModule) -> Iterator[dict[str, Any]]:
    top, room = Path(module.params["src"]), _INLINE_BYTES
    paths = (path for path in top.glob("slice-*/**/*") if path.is_file() and not path.is_symlink())
    # A name with a dot in front is a file that is still being written.
    statuses = {path: path.stat() for path in paths if not path.name.startswith(".")}
    for path in sorted(statuses, key=lambda path: statuses[path].st_size):
        status = statuses[path]
        entry = {"name": str(path.relative_to(top)), "size": status.st_size, "modified_ns": status.st_mtime_ns}
        entry["private"] = not status.st_mode & stat.S_IROTH
        # A transfer of its own has no privileges, and could not read a private file.
        if status.st_size <= room or entry["private"]:
            content = path.read_bytes()
            room -= len(content)
            packed = base64.b64encode(zlib.compress(content, 1)).decode()
            yield {**entry, "sha256": hashlib.sha256(content).hexdigest(), "content": packed}
        else:
            yield {**entry, "sha256": module.sha256(str(path))}


def main() -> None:
    module = AnsibleModule({name: {"type": "path", "required": True} for name in ("src", "dest")})
    try:
        module.exit_json(changed=False, files=list(_files(module)))
    except OSError as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
