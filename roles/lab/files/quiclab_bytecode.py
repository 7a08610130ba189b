"""Keeps the bytecode of what root imports from a zip file, on a host of the embedded lab.

Ansible sends each module as a zip file of sources, and compiling those is most of what a task costs its host. The lab's
hosts share the controller's CPUs, so there it would be a third of a short run.
"""

import marshal
import os
import zipimport
from pathlib import Path
from types import CodeType

_CACHE = Path("/run/bytecode")
_compile = zipimport._compile_source  # type: ignore[attr-defined]


def _compile_once(pathname: str, source: bytes, *rest: object) -> CodeType:
    from importlib.util import source_hash

    # Each zip file has a name of its own.
    kept = _CACHE / source_hash(pathname.partition(".zip")[2].encode() + source).hex()
    if not kept.exists():
        _CACHE.mkdir(mode=0o700, exist_ok=True)
        partial = kept.with_suffix(f".{os.getpid()}")
        partial.write_bytes(marshal.dumps(_compile(pathname, source, *rest)))
        partial.replace(kept)
    code: CodeType = marshal.loads(kept.read_bytes())
    return code


if os.geteuid() == 0:
    zipimport._compile_source = _compile_once  # type: ignore[attr-defined]
