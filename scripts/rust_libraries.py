"""Fills .libraries with what cargo needs to check the endpoints: quiche's source, and the C libraries' headers.

scripts/setup-rust runs this. The sources and patches are those of the roles' recipes, and no library is compiled.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible_collections.quiclab.testbed.plugins.filter.unpack_commands import unpack_commands
from ansible_collections.quiclab.testbed.plugins.plugin_utils import paths
from ansible_collections.quiclab.testbed.plugins.plugin_utils.builds import endpoints, recipe, work_files

LIBRARIES = paths.COLLECTION / endpoints.LIBRARIES
# For each recipe, this has the directory of its source that cargo needs, and where .cargo/config.toml expects it.
NEEDED = {
    "quiche": (".", "quiche"),
    "boringssl": ("include", "boringssl/include"),
    "lsquic": ("lsquic/include", "lsquic/include"),
    "libmsquic": ("src/inc", "libmsquic/include"),
    "openssl": ("include", "openssl/include"),
    "curl": ("include", "curl/include"),
}
# The hosts build Debian's source package of curl. This crate has the same release, and needs no apt.
CURL_SOURCE = {
    "crate": "curl-sys",
    "version": "0.4.39",
    "sha256": "07a8ce861e7b68a0b394e814d7ee9f1b2750ff8bd10372c6ad3bacc10e86f874",
    "directory": "curl",
}
GENERATE_OPENSSL_HEADERS = [
    ["env", "--chdir=source", "perl", "Configure", "no-tests", "no-docs", "no-shared", "no-legacy", "no-engine"],
    ["make", "--directory=source", "build_generated"],
]


def run(commands: list[list[str]], work: Path) -> None:
    for command in commands:
        argv = [word.replace("$WORK", str(work)) for word in command]
        done = subprocess.run(argv, cwd=work, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"quiclab: `{' '.join(argv)}` failed:\n{done.stdout}{done.stderr}")


def download(source: Mapping[str, Any], work: Path) -> Path:
    """Return the file of a crate, which cargo fetches from the registry that it is set up for."""
    run([["cargo", "info", f"{source['crate']}@{source['version']}"]], work)
    cargo_home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    for crate in cargo_home.glob(f"registry/cache/*/{source['crate']}-{source['version']}*.crate"):
        if hashlib.sha256(crate.read_bytes()).hexdigest() == source["sha256"]:
            return crate
    sys.exit(f"quiclab: {source['crate']} in {cargo_home}/registry/cache lacks the pinned SHA-256. Delete it there.")


def unpack_and_patch(library: Mapping[str, Any], work: Path) -> None:
    run(unpack_commands(library["source"], str(download(library["source"], work))), work)
    for name, content in work_files.collect({"name": library["name"], "patches": library.get("patches")}).items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_bytes(content)
    run(recipe.patching(library), work)


def main() -> None:
    if not shutil.which("cargo"):
        sys.exit("quiclab: cargo is not on the PATH. Install the Rust of files/toolchain.yml, or a later one.")
    recipes = {library["name"]: library for library in paths.recipes()}
    recipes["curl"]["source"] = CURL_SOURCE
    shutil.rmtree(LIBRARIES, ignore_errors=True)
    for name, (directory, place) in NEEDED.items():
        print(f"quiclab: fetching and patching {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            work = Path(scratch)
            unpack_and_patch(recipes[name], work)
            if name == "openssl":
                run(GENERATE_OPENSSL_HEADERS, work)
            # The copies get the present as their time, so that cargo looks at them again.
            shutil.copytree(work / "source" / directory, LIBRARIES / place, copy_function=shutil.copy)
    shutil.copytree(paths.ROLES / "nginx/files/nginx_module", LIBRARIES / "libnginx/include")
    # openssl-sys insists on this directory, although a check links nothing.
    (LIBRARIES / "openssl/lib").mkdir()
    print("quiclab: cargo check and cargo clippy now work in this checkout.", file=sys.stderr)


if __name__ == "__main__":
    main()
