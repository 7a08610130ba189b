#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: browser_record
short_description: Ask an installed browser and its driver for their versions, and record them for the manifest
description:
  - Writes C(build.json) into O(prefix), as a build does, and returns its content as C(record).
  - The record's C(key) has both versions, so whatever notices a changed build also notices a changed browser.
author: The quiclab developers (!UNKNOWN)
attributes:
  check_mode:
    description: Returns the record without writing it.
    support: full
options:
  prefix:
    description: The directory that has the programs C(browser) and C(driver).
    type: path
    required: true
  source:
    description: Where the programs came from, for the manifest.
    type: dict
    required: true
"""

EXAMPLES = """
- name: Record the versions
  quiclab.testbed.browser_record:
    prefix: /opt/quiclab/browsers/chromium
    source: {debian: chromium}
"""

import re
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import host
from ..module_utils.model.files import write_json


def _name_and_version(program: Path) -> tuple[str, str]:
    """Return the first two parts of a line such as `ChromeDriver 156.0.8078.159 (COMMIT)`."""
    printed = host.run(str(program), "--version")
    found = re.search(r"^([A-Za-z][A-Za-z ]*) (\d+\.\S+)", printed, re.MULTILINE)
    if not found:
        raise host.HostError(f"`{program} --version` printed no version, but {printed[:200]!r}.")
    return found[1], found[2]


def main() -> None:
    module = AnsibleModule(
        {"prefix": {"type": "path", "required": True}, "source": {"type": "dict", "required": True}},
        supports_check_mode=True,
    )
    prefix = Path(module.params["prefix"])
    try:
        __, version = _name_and_version(prefix / "browser")
        driver = " ".join(_name_and_version(prefix / "driver"))
        key = f"{version} with {driver}"
        record = {"key": key, "version": version, "driver": driver, "source": module.params["source"]}
        changed = host.read_json(prefix / "build.json") != record
        if changed and not module.check_mode:
            write_json(prefix / "build.json", record)
        module.exit_json(changed=changed, record=record)
    except (host.HostError, OSError) as error:
        module.fail_json(msg=f"{error} To install the browser anew, run playbooks/deprovision.yml first.")


if __name__ == "__main__":
    main()
