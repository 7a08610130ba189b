#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: optional_patches
short_description: Apply the patches that only some cells need, as far as they apply
description:
  - Returns as C(record) the C(patches) that were applied, each with its checksum, and what the build C(lacks). That is
    the reason by trait, also for what the builds below it lack.
author: The quiclab developers (!UNKNOWN)
attributes:
  check_mode:
    description: The task is skipped.
    support: none
options:
  build:
    description: The build's name, for messages.
    type: str
    required: true
  work:
    description: The build's work directory, with C(source) in it.
    type: path
    required: true
  patches:
    description:
      The patches in order, each with its C(name), its C(path) in the work directory, and the C(traits) that need it.
      A patch that is C(theirs) came with the package, so the source may have it already.
    type: list
    elements: dict
    required: true
  needs:
    description: The prefixes of the builds that this one needs.
    type: list
    elements: path
    default: []
"""

EXAMPLES = """
- name: Patch for the null cipher, if that is possible
  quiclab.testbed.optional_patches:
    build: quiche@candidate
    work: /usr/src/quiche
    patches:
      - {name: noop-cipher.patch, path: patches/noop-cipher.patch, traits: [cipher=noop], theirs: false}
"""

import hashlib
import json
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule


def main() -> None:
    module = AnsibleModule(
        {
            "build": {"type": "str", "required": True},
            "work": {"type": "path", "required": True},
            "patches": {"type": "list", "elements": "dict", "required": True},
            "needs": {"type": "list", "elements": "path", "default": []},
        }
    )
    work = Path(module.params["work"])
    applied: dict[str, str] = {}
    lacks: dict[str, str] = {}
    for prefix in module.params["needs"]:
        lacks |= json.loads(Path(prefix, "build.json").read_text()).get("lacks", {})
    for patch in module.params["patches"]:
        # A later patch for the same traits may build on the one that is missing.
        if lacks.keys() >= set(patch["traits"]):
            continue
        path = work / patch["path"]
        command = ["patch", "--force", "--strip=1", f"--directory={work}/source", f"--input={path}"]
        if not patch["theirs"]:
            command.append("--fuzz=0")
        if patch["theirs"] and module.run_command([*command, "--dry-run", "--reverse"])[0] == 0:
            continue
        code, output, __ = module.run_command([*command, "--dry-run"], environ_update={"LC_ALL": "C"})
        if code == 0:
            module.run_command(command, check_rc=True)
            if not patch["theirs"]:
                applied[patch["name"]] = hashlib.sha256(path.read_bytes()).hexdigest()
        else:
            why = f"The patch {patch['name']} does not apply to {module.params['build']}: {_first_fault(output)}"
            lacks = dict.fromkeys(patch["traits"], why) | lacks
    module.exit_json(changed=True, record={"patches": applied, "lacks": lacks})


def _first_fault(output: str) -> str:
    file = ""
    for line in output.splitlines():
        if line.startswith("checking file "):
            file = line.removeprefix("checking file ") + ": "
        elif "succeeded" not in line:
            return file + line
    return output


if __name__ == "__main__":
    main()
