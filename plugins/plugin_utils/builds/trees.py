"""Takes a snapshot of a git ref, a tarball or a directory. The controller's cache keeps it under its checksum."""

from __future__ import annotations

import gzip
import hashlib
import http.client
import shutil
import tarfile
import tempfile
from pathlib import Path
from urllib.parse import unquote

from ...module_utils.model import redaction
from ...module_utils.model.errors import UserError
from ...module_utils.model.records import Sources
from ...module_utils.model.stacks import Source
from ...module_utils.model.urls import HIDDEN, has_hidden_secrets
from .. import paths
from ..inputs.sources import is_remote
from . import repository, tarballs
from .repository import run

# A directory with one of these files is the output of a build, and is left out of a snapshot.
_OUTPUT_MARKS = ("CACHEDIR.TAG", "CMakeCache.txt")


def path(sha256: str) -> Path:
    return paths.cache() / "sources" / f"{sha256}.tar.gz"


def members(snapshot: Path) -> set[str]:
    with tarfile.open(snapshot) as archive:
        return set(archive.getnames())


def resolve(sources: Sources) -> Sources:
    """Return the sources as a manifest records them: each with its snapshot's `sha256`, and a ref's `commit`."""
    path("").parent.mkdir(parents=True, exist_ok=True)
    resolved: dict[str, dict[str, Source]] = {variant: {} for variant in sources}
    for variant, components in sources.items():
        for component, source in components.items():
            try:
                with tempfile.TemporaryDirectory(dir=path("").parent) as scratch:
                    found = {**source, **_take_snapshot(source, Path(scratch))}
            except (UserError, OSError, ValueError, http.client.HTTPException) as error:
                why = explained(error, source.get("git") or source.get("tarball") or "")
                raise UserError(f"sources: {component} of the variant {variant}: {why}") from None
            resolved[variant][component] = redaction.of_source(found)
    return resolved


def explained(error: Exception, place: str) -> str:
    """Return the error's text without the URL's secrets, even where a library has quoted only a part of the URL."""
    shown = redaction.of_place(place)
    if shown != place and isinstance(error, (ValueError, http.client.InvalidURL)):
        return f"{shown} is no valid URL with its login and query. Percent-encode their special characters."
    message = str(error).replace(place, shown)
    if query := place.partition("?")[2]:
        message = message.replace(f"?{query}", "").replace(f"?{unquote(query)}", "")
    if has_hidden_secrets(place):
        message += f" Its URL is from a recorded command: put the secret back in place of {HIDDEN}."
    return redaction.in_text(message)


def _take_snapshot(source: Source, scratch: Path) -> Source:
    if "git" in source:
        return _git(source, scratch)
    if "tarball" in source:
        return _tarball(source, scratch)
    return _directory(source, scratch)


def _git(source: Source, scratch: Path) -> Source:
    url = source["git"]
    commit = repository.commit(url, source.get("ref", "HEAD"))
    with repository.mirror(url) as mirror:
        known = mirror / f"snapshot-{commit}"
        if not known.exists() or not path(known.read_text()).exists():
            tree = scratch / "tree"
            # This borrows the mirror's objects, which `git clone --shared` refuses to do from a shallow one.
            run("git", "init", "--quiet", tree)
            (tree / ".git/objects/info/alternates").write_text(f"{(mirror / 'objects').absolute()}\n")
            if (mirror / "shallow").exists():
                shutil.copyfile(mirror / "shallow", tree / ".git/shallow")
            # A submodule's URL may be relative to that of the remote.
            run("git", "-C", tree, "remote", "add", "--", "origin", url)
            run("git", "-C", tree, "checkout", "--quiet", "--detach", commit)
            local = [] if is_remote(url) and not url.startswith("file:") else ["-c", "protocol.file.allow=always"]
            run("git", "-C", tree, *local, "submodule", "update", "--quiet", "--init", "--recursive")
            known.write_text(_pack(tree, scratch))
        return {"commit": commit, "sha256": known.read_text()}


def _tarball(source: Source, scratch: Path) -> Source:
    place, packed, tree = source["tarball"], scratch / "tarball", scratch / "tree"
    tarballs.fetch(place, packed)
    with packed.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    if source.get("sha256", digest).lower() != digest:
        raise UserError(f"{place} has the SHA-256 {digest}, not {source['sha256']}.")
    tree.mkdir()
    tarballs.unpack(packed, tree)
    tops = list(tree.iterdir())
    if len(tops) == 1 and tops[0].is_dir():
        tree = tops[0]
    return {"tarball_sha256": digest, "sha256": _pack(tree, scratch)}


def _directory(source: Source, scratch: Path) -> Source:
    if not Path(source["path"]).is_dir():
        raise UserError(f"{source['path']} is not a directory.")
    return {"sha256": _pack(Path(source["path"]), scratch)}


def _pack(tree: Path, scratch: Path) -> str:
    """Put a snapshot of the tree into the cache, and return its checksum, which ignores times and owners."""
    size = tarballs.TreeSize(tree)

    def plain(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        if Path(member.name).name == ".git" or any((tree / member.name / mark).exists() for mark in _OUTPUT_MARKS):
            return None
        size.add(member.size)
        member.mode = 0o755 if member.isdir() or member.mode & 0o100 else 0o644
        member.mtime, member.uid, member.gid, member.uname, member.gname = 0, 0, 0, "", ""
        return member

    with tarfile.open(scratch / "snapshot.tar", "w") as archive:
        for entry in sorted(tree.iterdir()):
            archive.add(entry, entry.name, filter=plain)
    with (scratch / "snapshot.tar").open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
        if not path(digest).exists():
            content.seek(0)
            with gzip.open(scratch / "snapshot.tar.gz", "wb", compresslevel=1) as packed:
                shutil.copyfileobj(content, packed)
            (scratch / "snapshot.tar.gz").replace(path(digest))
    return digest
