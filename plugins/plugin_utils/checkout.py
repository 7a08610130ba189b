"""Identifies this copy of quiclab by its commit and the checksum of its code."""

from __future__ import annotations

import functools
import hashlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from ..module_utils.model.origins import Checkout
from . import paths

# An installed collection has these folders as its checkout had them.
_CODE = ("analysis/src", "files", "playbooks", "plugins", "roles")
_BUILD_OUTPUT = ("__pycache__", "target")


@functools.cache
def identify(root: Path = paths.COLLECTION) -> Checkout:
    digest = hashlib.sha256()
    for path in sorted(_code_files(root)):
        digest.update(bytes(path.relative_to(root)) + b"\0" + hashlib.sha256(path.read_bytes()).digest())
    # A repository around the collection, or one that holds an installed copy, is the user's and has other commits.
    if not (root / ".git").exists() or (root / "MANIFEST.json").exists():
        return Checkout(digest.hexdigest())
    try:
        commit = _git(root, "rev-parse", "--verify", "HEAD")
        edited = _git(root, "status", "--porcelain", "--untracked-files=no")
        added = _git(root, "ls-files", "--others", "--exclude-standard", "--", *_CODE)
    except (OSError, subprocess.CalledProcessError):
        # Without git, or without a first commit, the run is recorded as having no commit.
        return Checkout(digest.hexdigest())
    return Checkout(digest.hexdigest(), commit, changed=bool(edited or added))


def _code_files(root: Path) -> Iterator[Path]:
    for top in _CODE:
        for folder, inner, names in os.walk(root / top):
            inner[:] = filter(_is_source, inner)
            files = (Path(folder, name) for name in names if _is_source(name))
            yield from (path for path in files if path.is_file())


def _is_source(name: str) -> bool:
    return name not in _BUILD_OUTPUT and not name.startswith(".") and not name.endswith(".egg-info")


def _git(root: Path, *arguments: str) -> str:
    # In a hook or a CI job, variables such as GIT_INDEX_FILE belong to the repository that is measured.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    argv = ["git", "--no-optional-locks", "--git-dir=.git", "--work-tree=.", *arguments]
    done = subprocess.run(argv, cwd=root, env=environment, capture_output=True, text=True, errors="replace", check=True)
    return done.stdout.strip()
