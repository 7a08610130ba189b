"""Every file that the controller reads is refused past its limit, without being read."""

import functools
import http.server
import os
import re
import subprocess
import threading
from dataclasses import replace

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model import limits, values, yaml_bounds
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.module_utils.model.store import (
    BisectionDirectory,
    NightDirectory,
    RunDirectory,
    SliceFiles,
)
from ansible_collections.quiclab.testbed.plugins.plugin_utils.builds import tarballs, trees
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import (
    experiment,
    extra_vars,
    nodes,
    sources,
    stack_file,
)
from shell import ROOT

YAML_READERS = {
    "experiment": lambda path: experiment.load(experiment.locate(str(path))),
    "stack": stack_file.register,
    "sources": lambda path: sources.parse(str(path)),
}
READERS = {
    **{f"{name}.yml": (limits.YAML, read) for name, read in YAML_READERS.items()},
    "manifest.json": (limits.MANIFEST, lambda path: RunDirectory(path.parent).manifest.read()),
    "bisect.json": (limits.MANIFEST, lambda path: BisectionDirectory(path.parent).state.read()),
    "accepted.json": (limits.RECORD, lambda path: NightDirectory(path.parent).acceptance.read_if_whole()),
    "slice-0000/trials.jsonl": (limits.TRIALS, lambda path: SliceFiles(path.parents[1], 0).count_trials()),
    "sources.tar": (limits.TARBALL, lambda path: trees.resolve({"a": {"quiche": {"tarball": str(path)}}})),
}


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def sparse(path, size):
    path.parent.mkdir(exist_ok=True)
    path.touch()
    os.truncate(path, size)
    return path


def doubling(first, step, levels=40):
    lines = [f"a{level}: &a{level} {step.replace('*', f'*a{level - 1}')}" for level in range(1, levels)]
    return "\n".join([f"a0: &a0 {first}", *lines, ""])


@pytest.mark.parametrize("name", READERS)
def test_a_large_file_a_pipe_and_a_device_are_refused(tmp_path, name):
    limit, read = READERS[name]
    path = sparse(tmp_path / name, limit.size + 1)
    with pytest.raises(UserError, match=f"{name} is larger than {values.spelled_size(limit.size)}, the limit for"):
        read(path)
    for make in (os.mkfifo, lambda link: link.symlink_to("/dev/zero")):
        path.unlink()
        make(path)
        with pytest.raises(UserError, match="is a pipe, a socket or a device"):
            read(path)


def test_a_file_of_just_the_limit_is_read(tmp_path):
    assert len(limits.YAML.read(sparse(tmp_path / "file", limits.YAML.size))) == limits.YAML.size


@pytest.mark.parametrize("reader", YAML_READERS)
@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (doubling("[x]", "[*, *]") + "? *a39\n: 1", "line 18: with its aliases written out"),
        (doubling("{kem: p256}", "{<<: [*, *]}"), "line 17: with its aliases written out"),
        (doubling("x" * 90_000, "[*, *]"), "line 6: with its aliases written out"),
        (doubling("x", "[*]", 200), "line 100: lists and mappings are nested"),
        ("a: " + "[" * 5000, "line 1: lists and mappings are nested"),
        ("a: &a [*a]", "line 1: *a is inside the value that it names"),
        ("reps: " + "9" * 200_000, "line 1: this value is longer"),
        ("? [a, b]\n: 1", "line 1: a key must be a name, and this is a list or a mapping"),
    ],
    ids=["key", "merge", "long text", "nested by aliases", "nested", "loop", "number", "list as key"],
)
def test_yaml_that_stands_for_too_much_is_refused_at_its_line(tmp_path, reader, text, phrase):
    (path := tmp_path / "mine.yml").write_text(text)
    with pytest.raises(UserError, match=re.escape(f"mine.yml: {phrase}")):
        YAML_READERS[reader](path)


def test_the_most_sweeps_may_each_merge_a_dozen_axes():
    common = "common: &all {" + ", ".join(f"axis_{number}: value_{number}" for number in range(12)) + "}\n"
    (root,) = nodes.composed(common + "sweeps:\n" + "- {<<: *all, a: 1}\n" * 10_000)
    assert len(root.value[1][1].value) == 10_000


@pytest.mark.parametrize("name", ["kem", "sources"])
def test_what_ansible_made_of_aliases_is_not_written_out(name):
    nested = functools.reduce(lambda inner, _: {"a": inner, "b": inner}, range(60), {})
    with pytest.raises(UserError, match=f"^{name}: .{{,100}}$"):
        extra_vars.read({name: nested}, [name], [])


def test_a_small_tarball_of_a_large_tree_is_not_unpacked(tmp_path):
    sparse(tmp_path / "tree/large", limits.TREE.size)
    subprocess.run(["tar", "--sparse", "-czf", "small.tar.gz", "tree"], cwd=tmp_path, check=True)
    (unpacked := tmp_path / "unpacked").mkdir()
    with pytest.raises(UserError, match="the unpacked tarball is larger than 4GiB"):
        tarballs.unpack(tmp_path / "small.tar.gz", unpacked)
    assert list(unpacked.iterdir()) == []
    with pytest.raises(UserError, match="tree is larger than 4GiB"):
        trees.resolve({"a": {"quiche": {"path": str(tmp_path / "tree")}}})


@pytest.mark.parametrize("declares", [True, False])
def test_a_download_ends_at_the_limit(tmp_path, monkeypatch, declares):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            if declares:
                self.send_header("Content-Length", "2000")
            self.end_headers()
            self.wfile.write(bytes(2000))

    monkeypatch.setattr(limits, "TARBALL", replace(limits.TARBALL, size=1000))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(UserError, match="the download is larger than 1000B"):
            tarballs.fetch(f"http://127.0.0.1:{server.server_port}/", tmp_path / "copy")
    assert (tmp_path / "copy").stat().st_size == 0


def test_the_manual_has_every_limit():
    stated = re.findall(r"(?m)^\| .*? \| ([0-9][^|]*) \|", (ROOT / "docs/limits.md").read_text())
    sizes = [values.spelled_size(limit.size) for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    counts = [yaml_bounds.MOST_VALUES, limits.YAML.size, yaml_bounds.LONGEST_VALUE, yaml_bounds.DEEPEST]
    assert sorted(re.sub("[ ,]", "", text) for text in stated) == sorted([*sizes, *map(str, counts)])
