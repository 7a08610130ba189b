import json
import os
import subprocess
import tarfile

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.builds import trees
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import history as nights
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import sources
from repositories import commit, git


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def resolved(**source):
    return trees.resolve(sources.parse(json.dumps({"quiche": source})))["candidate"]["quiche"]


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/file").write_text("one")
    return tmp_path / "repo"


def test_a_ref_is_resolved_anew_and_recorded_as_its_commit(repository):
    first = commit(repository)
    git(repository, "tag", "v1")
    old = resolved(git="repo", ref="main")
    (repository / "file").write_text("two")
    second = commit(repository)
    assert [resolved(git="repo", ref=ref)["commit"] for ref in ("main", "v1", first[:8], "refs/heads/main")] == [
        second,
        first,
        first,
        second,
    ]
    assert resolved(git="repo")["sha256"] != old["sha256"]


def test_equal_content_is_one_snapshot_however_it_came(repository):
    subprocess.run(["tar", "czf", "repo.tgz", "repo"], check=True)
    commit(repository)
    os.utime(repository / "file", (1, 1))
    (repository / "target").mkdir()
    (repository / "target/CACHEDIR.TAG").touch()
    assert (
        len(
            {
                resolved(**{kind: place})["sha256"]
                for kind, place in [("git", "repo"), ("path", "repo"), ("tarball", "repo.tgz")]
            }
        )
        == 1
    )


def test_submodules_come_along(repository, tmp_path):
    commit(repository)
    (outer := tmp_path / "outer").mkdir()
    commit(outer)
    git(outer, "submodule", "add", "../repo", "deps/inner")
    commit(outer)
    with tarfile.open(trees.path(resolved(git="outer")["sha256"])) as snapshot:
        assert snapshot.extractfile("deps/inner/file").read() == b"one"


@pytest.mark.parametrize(
    ("source", "phrase"),
    [
        ({"git": "repo", "ref": "absent"}, "has no branch, tag or commit 'absent'"),
        ({"git": "repo", "ref": "--all"}, "has no branch, tag or commit"),
        ({"git": "absent"}, "git failed"),
        ({"git": "file://me:secret@/absent?token=secret"}, "git failed"),
        ({"path": "absent"}, "is not a directory"),
        ({"tarball": "repo/file"}, "tar failed"),
        ({"tarball": "repo/file", "sha256": "00"}, "has the SHA-256"),
        ({"path": "repo", "ref": "main"}, "give `git` with an optional `ref`"),
        ({"url": "repo"}, "unknown key 'url'"),
    ],
)
def test_a_source_that_cannot_be_had_is_named(repository, source, phrase):
    (repository / "file").write_text("no archive" * 100)
    commit(repository)
    with pytest.raises(UserError) as raised:
        resolved(**source)
    assert phrase in str(raised.value)
    assert "secret" not in str(raised.value)


def test_a_baseline_outlives_its_tree_and_the_cache(repository, tmp_path):
    source, history = resolved(path="repo"), tmp_path / "history"
    nights.keep(history, {"quiche": source})
    for name, when, components in (("a", "2", {"quiche": source}), ("b", "1", {})):
        (history / name).mkdir()
        (history / name / "accepted.json").write_text(json.dumps({"accepted": when, "sources": components}))
    trees.path(source["sha256"]).unlink()
    assert nights.baseline(history) == {"quiche": source}
    assert trees.members(trees.path(source["sha256"])) == {"file"}


def test_nights_never_overlap(tmp_path):
    first = nights.begin(tmp_path)
    with pytest.raises(UserError, match="still running"):
        nights.begin(tmp_path)
    nights.release(tmp_path)
    assert nights.begin(tmp_path) != first
