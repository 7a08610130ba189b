"""Local git repositories, which stand in for upstream's."""

import subprocess

_SETTINGS = (
    "user.name=quiclab",
    "user.email=quiclab@example.org",
    "protocol.file.allow=always",
    "commit.gpgsign=false",
)


def git(directory, *arguments):
    command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    return subprocess.run(command, cwd=directory, check=True, capture_output=True, text=True).stdout.strip()


def commit(directory):
    git(directory, "init", "--initial-branch=main")
    git(directory, "add", "--all", "--force")
    git(directory, "commit", "--allow-empty", "--message=Change")
    return git(directory, "rev-parse", "HEAD")


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))
