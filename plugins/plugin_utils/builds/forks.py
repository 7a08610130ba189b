"""Finds the commit that a change is to be compared with."""

from __future__ import annotations

from ...module_utils.model import redaction
from ...module_utils.model.changes import Change
from ...module_utils.model.errors import UserError
from . import repository
from .repository import run


def change(component: str, url: str, base: str, head: str) -> Change:
    """Return the change between two commits that the mirror has.

    What `base` has gained since `head` forked from it is no part of the change. Measured against `base` itself, the
    change would be blamed for lacking a later gain, and a later loss would hide its own.
    """
    forks = repository.merge_bases(url, base, head)
    with repository.mirror(url) as place:
        git = ("git", "--git-dir", place)
        if not forks and (place / "shallow").exists():
            # A shallow clone hides a commit's parents from a walk, but the commit still names them.
            header = run(*git, "cat-file", "commit", head).partition("\n\n")[0].splitlines()
            parents = [line.split()[1] for line in header if line.startswith("parent ")]
            if base in parents:
                return Change(component, base, head, base, commits=len(parents))
            raise UserError(
                f"head: {redaction.of_place(url)} is a shallow clone, whose history ends before head forked from base. "
                "Run `git fetch --unshallow` in it, or clone with `fetch-depth: 0` (GitHub) or `GIT_DEPTH: 0` (GitLab)."
            )
        measured = base
        if forks and head not in forks:
            # After merges in both directions there are several fork points, and the latest one counts.
            measured = run(*git, "rev-list", "--max-count=1", *forks)
        return Change(component, base, head, measured, int(run(*git, "rev-list", "--count", head, f"^{measured}")))
