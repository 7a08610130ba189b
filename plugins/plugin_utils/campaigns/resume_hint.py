"""Prints the command that finishes a run, when ansible-playbook ends without having finished it.

No task runs after a Ctrl-C, and an installed collection has no callback. But Ansible imports an action plugin in its
main process, so what that registers here runs at the exit.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from ansible import constants

from ...module_utils.host import read_json
from ...module_utils.model.errors import StoreError
from ...module_utils.model.files import write_json
from ...module_utils.model.store import RunDirectory
from .steps import Part

_FILE = Path(constants.DEFAULT_LOCAL_TMP, "resume.json")
_PASSWORD = re.compile(r"""(ansible_\w*pass\w*["']?\s*[=:]).*""", re.DOTALL)


def prepare(output: Path, parts: Sequence[Part], resumed: bool) -> str:
    """Return the command."""
    words = [os.environ.get("QUICLAB_PLAY", "ansible-playbook"), *(_PASSWORD.sub(r"\1...", w) for w in sys.argv[1:])]
    # Quoted twice, because -e cuts a value at a space.
    value = f'"{output}"' if " " in str(output) else output
    command = shlex.join(words if resumed else [*words, "-e", f"resume={value}"])
    write_json(_FILE, {"command": command, "parts": [part.output for part in parts]})
    return command


@atexit.register
def _print() -> None:
    with contextlib.suppress(OSError, ValueError, StoreError):
        if hint := read_json(_FILE):
            files = [RunDirectory(Path(part)).manifest for part in hint["parts"]]
            begun = [file.read() for file in files if file.path.exists()]
            if begun and sum(manifest.is_finished for manifest in begun) < len(files):
                print(f"The run is not finished. To measure what is missing:\n\n    {hint['command']}\n", flush=True)
