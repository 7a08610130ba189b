"""Keeps a mirror of a git repository on the controller, and answers questions about its commits."""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...module_utils.model import redaction
from ...module_utils.model.errors import UserError
from ...module_utils.model.nights import Commit
from .. import paths
from ..inputs.sources import is_remote

_PATIENCE_SECONDS = 1800
_MOST_COMMITS = 20_000
_MOST_SUBJECTS, _LONGEST_SUBJECT = 10, 200
_WANTED = "refs/quiclab/wanted"


def run(*argv: str | Path) -> str:
    try:
        done = subprocess.run(
            argv,
            check=False,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
            timeout=_PATIENCE_SECONDS,
        )
    except FileNotFoundError:
        raise UserError(f"the controller needs {argv[0]}. Install it.") from None
    except subprocess.TimeoutExpired:
        raise UserError(f"{argv[0]} did not finish in {_PATIENCE_SECONDS} s.") from None
    if done.returncode != 0:
        raise UserError(f"{argv[0]} failed: {' '.join(redaction.in_text(done.stderr).split())[-400:]}")
    return done.stdout.strip()


@contextmanager
def mirror(url: str) -> Iterator[Path]:
    """Yield the directory of the URL's mirror, which is locked against other processes meanwhile."""
    # The name leaves out the URL's secrets, because a CI system has another token in each job.
    name = hashlib.sha256(redaction.of_place(url).encode()).hexdigest()[:16]
    place = paths.cache() / "sources" / f"git-{name}"
    place.mkdir(parents=True, exist_ok=True)
    with (place / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run("git", "init", "--quiet", "--bare", place)
        yield place


def commit(url: str, ref: str) -> str:
    """Fetch the repository, and return the full hash of the commit that the ref names now."""
    name, walk = re.split(r"(?=[~^]|$)", ref, maxsplit=1)
    missing = UserError(f"{redaction.of_place(url)} has no branch, tag or commit {ref!r}.")
    with mirror(url) as place:
        if not is_remote(url) and Path(url, ".git").exists():
            # A CI system's checkout may have no branch at all, or only those of its remote.
            found = _parsed(Path(url, ".git"), ref) or _parsed(Path(url, ".git"), f"origin/{ref}")
            if not found:
                raise UserError(f"{missing} If the checkout is shallow or has one branch only, fetch that first.")
            _fetch(place, url, f"+{found}:{_WANTED}")
            return found
        if re.match(r"HEAD$|refs/|(pull|merge-requests)/\d+/(head|merge)$", name):
            _fetch(place, url, f"+{name}:{_WANTED}")
            revision = _WANTED + walk
        else:
            _fetch(place, url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            revision = ref
            if re.fullmatch(r"[0-9a-f]{40}", name) and not _parsed(place, name):
                # No branch has the commit of a pull request from a fork.
                with suppress(UserError):
                    _fetch(place, url, f"+{name}:{_WANTED}")
        if not (found := _parsed(place, revision)):
            raise missing
        return found


def _fetch(place: Path, url: str, *wanted: str) -> None:
    # A mirror of a shallow clone is shallow too, and gets the rest once the clone has it.
    depth = "--unshallow" if (place / "shallow").exists() else "--update-shallow"
    # FETCH_HEAD would keep the URL's query, and so its token.
    run("git", "--git-dir", place, "fetch", "--quiet", "--prune", "--no-write-fetch-head", depth, "--", url, *wanted)


def _parsed(place: Path, revision: str) -> str | None:
    try:
        return run("git", "--git-dir", place, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except UserError:
        return None


def between(url: str, good: str, bad: str) -> dict[str, list[str]]:
    """Return the parents of each commit that `bad` has and `good` lacks. A commit comes after its parents."""
    with mirror(url) as place:
        git = ("git", "--git-dir", place, "rev-list")
        if good == bad:
            raise UserError(f"good and bad are the same commit, {good}.")
        count = int(run(*git, "--count", bad, f"^{good}"))
        if count == 0:
            raise UserError(f"bad: {bad} is an ancestor of good, {good}. Are they the wrong way round?")
        if count > _MOST_COMMITS:
            raise UserError(f"good: there are {count} commits from there to bad, and the limit is {_MOST_COMMITS}.")
        lines = run(*git, "--parents", "--topo-order", "--reverse", bad, f"^{good}").splitlines()
    return {own: parents for own, *parents in map(str.split, lines)}


def merge_bases(url: str, good: str, bad: str) -> list[str]:
    """Return the latest common ancestors: `good` if it is an ancestor of `bad`, and none for unrelated commits."""
    with mirror(url) as place:
        # Unlike `git merge-base --all`, this succeeds where there is none.
        revisions = run("git", "--git-dir", place, "rev-parse", f"{good}...{bad}").split()
    return sorted(revision.removeprefix("^") for revision in revisions if revision.startswith("^"))


def subject(url: str, commit: str) -> str:
    with mirror(url) as place:
        output = run("git", "--git-dir", place, "show", "--no-patch", "--format=%s", commit)
    return _printable(output)


def log(url: str, before: str, after: str) -> tuple[int | None, list[Commit]]:
    """Return how many commits `after` has and `before` lacks, and the latest of them.

    If the mirror does not have `before`, the number is None, and the one commit is `after`.
    """
    with mirror(url) as place:
        git = ("git", "--git-dir", place, "rev-list")
        count, wanted = None, ["--no-walk", after]
        if run(*git, "--ignore-missing", "--no-walk", before):
            # The subject of a merge says little, so merges count only where there is nothing else.
            wanted = ["--no-merges", after, f"^{before}"]
            if not int(run(*git, "--count", *wanted)):
                wanted.remove("--no-merges")
            count = int(run(*git, "--count", *wanted))
        output = run(*git, "--topo-order", f"--max-count={_MOST_SUBJECTS}", "--format=%H %s", *wanted)
    # git puts a line with the word "commit" before each one.
    lines = [line.partition(" ") for line in output.split("\n") if re.match("[0-9a-f]{40,64}( |$)", line)]
    return count, [Commit(commit, _printable(text)[:_LONGEST_SUBJECT]) for commit, __, text in lines]


def _printable(subject: str) -> str:
    return redaction.in_text("".join(filter(str.isprintable, subject.replace("\t", " "))))
