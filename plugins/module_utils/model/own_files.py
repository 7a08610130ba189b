"""The record of the files that quiclab wrote into a directory, which are the only ones that it replaces or removes."""

import contextlib
import fcntl
import hashlib
import os
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Optional

from .errors import StoreError, UserError
from .files import RecordFile

RECORD = ".quiclab-files.json"
_MOST_NAMED = 5
_CHUNK_BYTES = 1 << 20

Checksums = Mapping[str, Sequence[str]]
"""Such a mapping has each file's SHA-256 by its path. While a file is being replaced, it has both checksums."""


@dataclass(frozen=True)
class _Record:
    groups: Mapping[str, Checksums]


def is_plain_file(directory: Path, name: str) -> bool:
    """Return whether the name leads to a regular file inside the directory, through no symbolic link."""
    path = directory.resolve() / name
    return _stays_inside(name) and path.is_file() and path.resolve() == path


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts and "\0" not in name


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as content:
        while chunk := content.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


@dataclass(frozen=True)
class OwnFiles:
    """A group of files that one command writes together. A file that the user has changed since is the user's."""

    directory: Path
    group: str
    recognise: Optional[Callable[[Path], Iterable[str]]] = None
    """For a directory that has no record of the group, this names the files that prove to be quiclab's."""

    @contextlib.contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yield an empty draft directory, whose files then replace the group's, unless a user's file is in the way."""
        self.directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".quiclab-draft-", dir=self.directory) as draft:
            yield Path(draft)
            with self._lock():
                self._publish(Path(draft))

    def require_room(self, names: Iterable[str]) -> None:
        """Refuse if writing these files would replace one of the user's."""
        known = self._known()
        self._refuse(names, self._unchanged(known), known)

    def obstacles(self, names: Iterable[str]) -> dict[str, str]:
        """Return the user's files that these files would replace, each with the reason why it counts as the user's."""
        known = self._known()
        return self._obstacles(names, self._unchanged(known), known)

    def written(self) -> set[str]:
        """Return the names of the group's files, whether or not they have changed since."""
        return set(self._known())

    def unchanged(self) -> set[str]:
        """Return the names of the group's files that are as quiclab wrote them."""
        return set(self._unchanged(self._known()))

    def record(self, names: Iterable[str]) -> None:
        """Record files that quiclab has just written in another way, unless the group has a record already."""
        with self._lock():
            if self.group not in self._groups():
                self._store(self._checksums(names))

    def remove(self) -> None:
        with self._lock():
            for name in self.unchanged():
                (self.directory / name).unlink()
            self._store({})

    def _publish(self, draft: Path) -> None:
        drafted = sorted(path for path in draft.rglob("*") if path.is_file())
        new = {path.relative_to(draft).as_posix(): [_sha256(path)] for path in drafted}
        known = self._known()
        old = self._unchanged(known)
        # A file that already has the new content loses nothing.
        self._refuse(new, {*old, *self._unchanged(new)}, known)
        # If this process dies halfway, the record holds for the files of both versions.
        self._store({name: [*old.get(name, ()), *new.get(name, ())] for name in {*old, *new}})
        for name in new:
            (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(self.directory / name)
        for name in old.keys() - new.keys():
            (self.directory / name).unlink()
        self._store(new)

    def _obstacles(self, names: Iterable[str], replaceable: Collection[str], known: Checksums) -> dict[str, str]:
        obstacles = {}
        for name in names:
            for folder in list(PurePosixPath(name).parents)[:-1]:
                path = self.directory / folder
                if path.is_symlink() or (path.exists() and not path.is_dir()):
                    obstacles[str(folder)] = "a link or a file where quiclab needs a folder"
            if name not in replaceable and os.path.lexists(self.directory / name):
                obstacles[name] = "changed since quiclab wrote it" if name in known else "not recorded as quiclab's"
        return obstacles

    def _refuse(self, names: Iterable[str], replaceable: Collection[str], known: Checksums) -> None:
        obstacles = self._obstacles(names, replaceable, known)
        if not obstacles:
            return
        listed = [f"{name} ({why})" for name, why in obstacles.items()]
        if len(listed) > _MOST_NAMED:
            listed[_MOST_NAMED:] = [f"and {len(listed) - _MOST_NAMED} more"]
        way_out = "Move away what you want to keep and delete the rest, or use another directory."
        if folders := sorted({f"{name.partition('/')[0]}/" for name in obstacles if "/" in name}):
            way_out += f" You can delete {' and '.join(folders)} whole if nothing of yours is there."
        raise UserError(
            f"Nothing was written to {self.directory}, because this would be replaced: {', '.join(listed)}. {way_out}"
        )

    def _unchanged(self, files: Checksums) -> Checksums:
        present = self._checksums(files)
        return {name: present[name] for name in present if present[name][0] in files[name]}

    def _checksums(self, names: Iterable[str]) -> Checksums:
        return {name: [_sha256(self.directory / name)] for name in names if is_plain_file(self.directory, name)}

    def _known(self) -> Checksums:
        groups = self._groups()
        if self.group in groups or not self.recognise:
            return groups.get(self.group, {})
        of_others = {name for files in groups.values() for name in files}
        return self._checksums(set(self.recognise(self.directory)) - of_others)

    def _groups(self) -> Mapping[str, Checksums]:
        path = self.directory / RECORD
        if not path.exists():
            return {}
        way_out = "Delete it, and quiclab will tell its own files by their content."
        try:
            groups = RecordFile(path, _Record).read().groups
        except StoreError as error:
            raise StoreError(f"{error}. {way_out}") from None
        for files in groups.values():
            for name in files:
                if not _stays_inside(name):
                    raise StoreError(f"{path} is damaged: {name!r} lies outside its directory. {way_out}")
        return groups

    def _store(self, files: Checksums) -> None:
        groups = {**self._groups(), self.group: dict(sorted(files.items()))}
        RecordFile(self.directory / RECORD, _Record).write(_Record(dict(sorted(groups.items()))))

    @contextlib.contextmanager
    def _lock(self) -> Iterator[None]:
        """Lock the directory, because a night and a `history` command may publish at the same moment."""
        descriptor = os.open(self.directory, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
