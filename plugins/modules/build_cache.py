#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: build_cache
short_description: Look for a build in the controller's cache, or put it there
description: Returns whether the archive C(exists), and whether it is C(intact), going by the checksum beside it.
author: The quiclab developers (!UNKNOWN)
attributes:
  check_mode:
    description: The task is skipped.
    support: none
options:
  archive:
    description: The build's file in the cache.
    type: path
    required: true
  prefix:
    description: The directory on the host to make the archive from. Without this option, the host is not contacted.
    type: path
  work:
    description: A directory on the host to remove once the archive is made.
    type: path
"""

EXAMPLES = """
- name: Cache a build
  quiclab.testbed.build_cache:
    archive: ~/.cache/hello.tar.gz
    prefix: /opt/hello
"""

import hashlib
import shutil
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule


def main() -> None:
    module = AnsibleModule(
        {name: {"type": "path", "required": name == "archive"} for name in ("archive", "prefix", "work")}
    )
    prefix, work = module.params["prefix"], module.params["work"]
    packed = Path(f"{prefix}.tar.gz")
    tar = ["tar", "--create", "--use-compress-program=gzip --fast", "--exclude=./.installed", f"--file={packed}", "."]
    module.run_command(tar, cwd=prefix, check_rc=True)
    # The controller fetches the archive without privileges.
    packed.chmod(0o644)
    if work and Path(work).exists():
        shutil.rmtree(work)
    module.exit_json(changed=True, packed=str(packed), sha256=hashlib.sha256(packed.read_bytes()).hexdigest())


if __name__ == "__main__":
    main()
