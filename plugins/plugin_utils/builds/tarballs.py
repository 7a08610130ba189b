"""Fetches and unpacks a tarball of sources, within the limits of docs/limits.md."""

from __future__ import annotations

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

from ansible.module_utils.urls import open_url

from ...module_utils.model import limits
from ..inputs.sources import is_remote
from .repository import run

_CHUNK = 1 << 20


def fetch(place: str, copy: Path) -> None:
    """Copy a file or download a URL. The bytes are counted, because a server may declare a wrong length or none."""
    if not is_remote(place):
        shutil.copyfile(limits.TARBALL.checked(Path(place)), copy)
        return
    with open_url(place, timeout=60) as content, copy.open("wb") as written:
        if (declared := content.headers.get("Content-Length", "")).isdecimal():
            limits.TARBALL.check_size("the download", int(declared))
        while chunk := content.read(_CHUNK):
            limits.TARBALL.check_size("the download", written.tell() + len(chunk))
            written.write(chunk)


def unpack(packed: Path, tree: Path) -> None:
    """Unpack with tar, which reads every compression. The size is checked first, so that it cannot fill the disk."""
    argv = ["tar", "--list", "--verbose", "--numeric-owner", f"--file={packed}"]
    environment = {**os.environ, "LC_ALL": "C"}
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as listing:
        try:
            size = TreeSize("the unpacked tarball")
            for line in listing.stdout or ():
                _mode, _owner, length, *__ = line.split()
                # For a device, tar prints the device's numbers in place of a length.
                size.add(int(length) if length.isdigit() else 0)
        finally:
            listing.kill()
    run("tar", "-xf", packed, "-C", tree)


class TreeSize:
    """Adds up the files of a tree as an archive holds them, and refuses the one that passes the limit."""

    def __init__(self, name: object) -> None:
        self._name, self._size = name, 0

    def add(self, file_size: int) -> None:
        self._size += tarfile.BLOCKSIZE + file_size
        limits.TREE.check_size(self._name, self._size)
