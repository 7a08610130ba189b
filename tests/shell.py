"""Runs the product as a user does: typed into a shell."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
PLAY = shlex.quote(str(ROOT / "scripts" / "play"))


@dataclass
class Outcome:
    code: int
    text: str
    output: Path | None = None
    """The run's directory."""

    def succeeded(self):
        assert self.code == 0, self.text
        return self

    def failed(self, *phrases):
        assert self.code != 0, self.text
        assert "Traceback" not in self.text
        for phrase in phrases:
            assert phrase in self.text
        return self

    def part(self, measure):
        return replace(self, output=self.output / measure)

    @property
    def records(self):
        """The raw record of each trial that began, by its number."""
        logs = self.output.glob("raw/*/*/trials.jsonl")
        records = (json.loads(line) for log in logs for line in log.read_text().splitlines())
        return {record["trial"]: record for record in records if "server" in record}

    def table(self, name):
        return pd.read_csv(self.output / f"{name}.csv")

    @property
    def trials(self):
        return self.table("trials")

    @property
    def manifest(self):
        return json.loads((self.output / "manifest.json").read_text())

    @property
    def report(self):
        return (self.output / "report.html").read_text()


def start(command, cwd=ROOT, environment=None):
    """Start a command line in a process group of its own, as a terminal does."""
    return subprocess.Popen(
        ["bash", "-c", command],
        cwd=cwd,
        env={**os.environ, "ANSIBLE_NOCOLOR": "1", **(environment or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def finish(process, output=None):
    text = process.communicate(timeout=3600)[0]
    return Outcome(process.returncode, text, output)


def sh(command, cwd=ROOT, environment=None):
    return finish(start(command, cwd, environment))


def copy_checkout(directory):
    """With the files as they are now, committed or not."""
    listing = "git ls-files -z --cached --others --exclude-standard"
    sh(f"{listing} | rsync --links --from0 --files-from=- --ignore-missing-args . {directory}").succeeded()
