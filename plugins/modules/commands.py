#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: commands
short_description: Run the commands of a build in order, and quote the log where one fails
description:
  - A loop over M(ansible.builtin.command) would return megabytes of compiler output. This returns what matters.
  - No shell is involved. C($NAME) in an argument is replaced by that environment variable.
author: The quiclab developers (!UNKNOWN)
attributes:
  check_mode:
    description: The task is skipped.
    support: none
options:
  what:
    description: What the commands do, to begin the error message with.
    type: str
    required: true
  commands:
    description: Each command as a list of arguments.
    type: list
    elements: list
    required: true
  chdir:
    description: The directory to run them in.
    type: path
    required: true
  stdin:
    description: What each command reads on its standard input.
    type: str
    default: ""
  log:
    description: Where the output of a command that fails stays. By default beside O(chdir).
    type: path
  may_fail:
    description: If a command fails, return the message as C(broken), for a caller that goes on without the build.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Compile
  quiclab.testbed.commands:
    what: Building hello
    commands:
      - [cmake, -B, build]
      - [cmake, --build, build]
    chdir: /usr/src/hello
"""

import os
import re
import shlex
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.processes import run_for_controller


def excerpt(log: str, most: int = 40) -> str:
    """Return the lines from just before the first error, or else the last ones."""
    lines = log.splitlines()
    errors = (at for at, line in enumerate(lines) if re.search(r"\berror\b[:\[]|FAILED|CMake Error", line))
    start = max(0, next(errors, len(lines) - most + 3) - 3)
    return "\n".join(line[:300] for line in lines[start : start + most])


def main() -> None:
    module = AnsibleModule(
        {
            "what": {"type": "str", "required": True},
            "commands": {"type": "list", "elements": "list", "required": True},
            "chdir": {"type": "path", "required": True},
            "stdin": {"type": "str", "default": ""},
            "log": {"type": "path"},
            "may_fail": {"type": "bool", "default": False},
        }
    )
    what, directory = module.params["what"], Path(module.params["chdir"])
    for command in module.params["commands"]:
        argv = [os.path.expandvars(str(argument)) for argument in command]
        log = Path(module.params["log"] or f"{directory}.log")
        try:
            code = run_for_controller(argv, directory, module.params["stdin"], log)
        except OSError as error:
            module.fail_json(msg=f"{what} failed: cannot run {argv[0]}: {error}")
        if code != 0:
            message = (
                f"{what} failed: `{shlex.join(argv)}` exited with {code}. "
                f"The whole log is {log} on the host.\n{excerpt(log.read_text(errors='replace'))}"
            )
            if module.params["may_fail"]:
                module.exit_json(changed=True, broken=message)
            module.fail_json(msg=message)
        log.unlink()
    module.exit_json(changed=True, broken=None)


if __name__ == "__main__":
    main()
