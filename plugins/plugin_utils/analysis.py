"""Runs quiclab-analyze. The analysis is a separate program, because Ansible's own Python may lack its libraries."""

from __future__ import annotations

import hashlib
import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from ..module_utils.model.errors import UserError
from . import controller, paths

_LIBRARIES = ("pandas", "prometheus_client", "scipy", "seaborn", "tabulate")


def venv() -> Path | None:
    """Return the virtual environment for the analysis's libraries, or None if Ansible's own Python has them."""
    if all(importlib.util.find_spec(library) for library in _LIBRARIES):
        return None
    requirements = (paths.COLLECTION / "requirements/analysis.txt").read_text().rstrip()
    digest = hashlib.sha1((requirements + sys.executable).encode()).hexdigest()
    return paths.cache() / f"analysis-{digest[:12]}"


def ask(command: str, *arguments: str) -> dict[str, Any]:
    """Run a subcommand, and return its JSON answer. The exit code is a verdict, and no sign of a fault."""
    own_venv = venv()
    python = own_venv / "bin/python" if own_venv else sys.executable
    environment = {
        **os.environ,
        "PYTHONPATH": str(paths.COLLECTION / "analysis/src"),
        # An installed collection is not written to, and without bytecode the libraries load three times slower.
        "PYTHONPYCACHEPREFIX": str(paths.cache() / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    argv = [str(python), "-P", "-m", "quiclab_analysis", command, "--json", *arguments]
    controller.end_with_playbook()
    done = subprocess.run(argv, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    try:
        return dict(json.loads(done.stdout))
    except ValueError:
        # The analysis gave no answer, or was killed in the middle of one.
        said = done.stderr.decode(errors="replace").strip()
        raise UserError(said or f"The analysis ended with the exit code {done.returncode}.") from None
