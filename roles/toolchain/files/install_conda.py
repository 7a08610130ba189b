"""Usage: install_conda.py PREFIX CHANNEL PINS_AS_JSON

Installs exactly the pinned conda packages. Nothing is solved: conda-forge's Rust asks for conda's own gcc and
sysroot, and builds use Debian's.
"""

from __future__ import annotations

import asyncio
import json
import os
import shutil
import sys
from pathlib import Path

import rattler


async def install(prefix: Path, channel: str, pins: list[dict[str, str]]) -> None:
    cache = prefix.with_name("downloads")
    specs = [f"{pin['name']} =={pin['version']}" for pin in pins]
    found = await rattler.Gateway(cache_dir=cache).query([channel], ["linux-64", "noarch"], specs, recursive=False)
    by_sha256 = {record.sha256.hex(): record for records in found for record in records if record.sha256}
    for pin in pins:
        if pin["sha256"] not in by_sha256:
            sys.exit(f"{channel} has no {pin['name']} {pin['version']} with SHA-256 {pin['sha256']}")
    # rattler checks each download against its record's SHA-256.
    await rattler.install([by_sha256[pin["sha256"]] for pin in pins], prefix, cache_dir=cache, show_progress=False)
    shutil.rmtree(cache)


asyncio.run(install(Path(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3])))
# rattler's threads can crash the interpreter while it shuts down.
os._exit(0)
