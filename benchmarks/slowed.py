"""Makes a git repository of liboqs whose commits really slow a server's key exchange down."""

import shutil
import subprocess
from pathlib import Path

import pandas as pd
from product import play, variables

_ENCAPS = "return kem->encaps("
_LOOP = """{{ long left = {turns}; __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left)); }}\n"""
_WAIT = """{{ struct timespec from, now; timespec_get(&from, TIME_UTC); do timespec_get(&now, TIME_UTC);
while ((now.tv_sec - from.tv_sec) * 1000000000 + now.tv_nsec - from.tv_nsec < {nanoseconds}); }}\n"""


def git(repository: Path, *arguments: str) -> str:
    settings = ["-c", "user.name=quiclab", "-c", "user.email=quiclab@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *settings, *arguments], cwd=repository, text=True).strip()


def copy_into_repository(source: Path, work: Path) -> Path:
    """Copy liboqs into a new git repository under `work`, and return that repository."""
    tree = Path(shutil.copytree(source, work / "liboqs", ignore=shutil.ignore_patterns(".git")))
    git(tree, "init", "--quiet", "--initial-branch=main")
    return tree


def commit_all(repository: Path, subject: str) -> str:
    git(repository, "add", "--all", "--force")
    git(repository, "commit", "--allow-empty", f"--message={subject}")
    return git(repository, "rev-parse", "HEAD")


class Liboqs:
    def __init__(self, source: Path, work: Path) -> None:
        """`source` is a directory with liboqs 0.8.0, which is left as it is."""
        self.tree = copy_into_repository(source, work)
        self.sources = work / "sources.yml"
        self.sources.write_text("liboqs: {git: liboqs, ref: main}")
        self._original = (self.tree / "src/kem/kem.c").read_text()

    def commit(self, number: int, instructions: float = 0, milliseconds: float = 0, builds: bool = True) -> str:
        """Commit a version with this added cost. The number goes into a comment, so that each commit has a new tree."""
        loop = _LOOP.format(turns=round(instructions / 2)) if instructions else ""
        wait = _WAIT.format(nanoseconds=round(milliseconds * 1e6)) if milliseconds else ""
        syntax_error = "" if builds else "!"
        text = self._original.replace(_ENCAPS, loop + wait + _ENCAPS)
        (self.tree / "src/kem/kem.c").write_text(f"#include <time.h>\n{text}// {number}\n{syntax_error}\n")
        return commit_all(self.tree, f"Change {number}")


def pinned_median(metric: str, work: Path, **asked: object) -> float:
    """Measure Kyber768 on quiche with the pinned liboqs, and return the metric's median."""
    play("run_pq.yml", *variables(kem="kyber768", reference="none", output=work / "pinned", **asked))
    return float(pd.read_csv(work / "pinned/summary.csv").set_index("metric")["median"][metric])
