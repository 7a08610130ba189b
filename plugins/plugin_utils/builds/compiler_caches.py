"""Keeps the results of ccache and cargo from one compared build for the next, on the host and on the controller.

Every build starts from an empty work directory, so no object file is reused because of its timestamp. ccache and
rustc reuse their results by the content of the inputs.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from ...module_utils.host import PREFIX

_ASSEMBLER_INPUTS = "assembler-inputs"
# ccache sees what the preprocessor includes, but not what the assembler does, as with Kyber's `.include "fq.inc"`.
LIST_ASSEMBLER_INPUTS = [
    "sh",
    "-c",
    r"""grep -rshoIP '\.(include|incbin)\s+\\?"([^"\\]*/)?\K[^"\\/]+' source | sort --unique """
    rf"| xargs -d '\n' -I NAME find source -xtype f -name NAME -exec sha256sum {{}} + | sort > {_ASSEMBLER_INPUTS}",
]
# cargo goes by timestamps, and would take a pinned crate's old files for those of the tree that it compiled last.
RENEW_RUST_SOURCES = ["find", ".", "-path", "./source/*.rs", "-type", "f", "-exec", "touch", "{}", "+"]


def directory(name: str) -> str:
    """Return the caches' directory on the host. Each component has its own, so that it can be archived alone."""
    return f"{PREFIX}/cache/compared/{name.replace('+', '_')}"


def environment(name: str, work: str) -> dict[str, str]:
    return {
        "CCACHE_DIR": f"{directory(name)}/ccache",
        "CCACHE_MAXSIZE": "500M",
        "CCACHE_EXTRAFILES": f"{work}/{_ASSEMBLER_INPUTS}",
        "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime",
        "CARGO_TARGET_DIR": f"{directory(name)}/target",
    }


def archive(name: str, flavor: str, platform: Mapping[str, Any], toolchain: Mapping[str, Any]) -> str:
    """Return the name of the caches' archive in the controller's cache."""
    decisive = [platform["os"], platform["architecture"], toolchain]
    if flavor == "native":
        # Neither tool knows which CPU `native` stood for, so both would reuse one CPU's code on another.
        decisive += [platform["cpu_model"], platform["cpu_flags"]]
    return f"{name}-{hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()[:16]}.tar.gz"
