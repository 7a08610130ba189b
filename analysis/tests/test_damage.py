"""With one file of a stored run damaged, every command gives the same answer or names the file, and loses nothing."""

import contextlib
import io
import itertools
import json
import random
import shutil

import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.evidence.capture import reading
from quiclab_analysis.regression import trend_page
from quiclab_analysis.report import write
from synthetic import Synthetic

DAMAGES = {
    "deleted": lambda content, chance: None,
    "emptied": lambda content, chance: b"",
    "cut anywhere": lambda content, chance: content[: chance.randrange(len(content))],
    "cut at a line": lambda content, chance: content[: content.rfind(b"\n", 0, chance.randrange(len(content))) + 1],
}


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    """Without figures, which show only what the tables hold, and with tshark run once for the same bytes."""
    monkeypatch.setattr(write, "section_names", lambda run: [])
    monkeypatch.setattr(trend_page, "page", lambda verdict, entries: "")
    known, read = {}, reading.handshakes

    def once(capture, keylog, *more):
        key = (capture.read_bytes(), keylog and keylog.read_bytes(), *more)
        return known.get(key) or known.setdefault(key, read(capture, keylog, *more))

    monkeypatch.setattr(reading, "handshakes", once)


def call(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as said, contextlib.redirect_stderr(said):
        return main(list(map(str, arguments))), said.getvalue()


def contents(run):
    return {path: path.read_bytes() for path in sorted(run.rglob("*")) if path.is_file()}


@pytest.mark.parametrize("name", ["handshake", "goodput", "link"])
def test_any_file_deleted_cut_or_emptied(stored_run, tmp_path, name):
    run, history = stored_run(name), tmp_path / "history"
    assert call("report", run)[0] == 0
    earlier = shutil.copytree(run, history / "earlier")
    run = shutil.move(run, history / "later")
    commands = [("compare", earlier, run), ("history", history, "--output", tmp_path / "out"), ("report", run)]
    answers, whole, chance = [call(*command) for command in commands], contents(run), random.Random(1)
    for path, (how, damage) in itertools.product(whole, DAMAGES.items()):
        for command, answer in zip(commands, answers, strict=True):
            # Only `report` reads raw/ while the tables are there.
            if "raw" in path.parts and command[0] != "report" and how != "deleted":
                continue
            left = damage(whole[path], chance)
            path.unlink() if left is None else path.write_bytes(left)
            code, said = call(*command)
            assert (code, said) == answer or (code == 2 and path.name in said), (path, how, command, said)
            assert "Traceback" not in said
            now = contents(run)
            assert [other for other in whole if other != path and now.get(other) != whole[other]] == []
            assert now.get(path) in (left, whole[path])
            path.write_bytes(whole[path])


@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize("lost", ["raw", "raw/lab-client/slice-0000/keys.log"])
def test_the_last_copy_of_the_trials_is_not_replaced(stored_run, finished, lost):
    run = stored_run("handshake")
    if not finished:
        manifest = json.loads((run / "manifest.json").read_text())
        (run / "manifest.json").write_text(json.dumps(manifest | {"error": "a host was unreachable"}))
    call("report", run)
    shutil.move(run / lost, run.parent / "away")
    before = contents(run)
    code, said = call("report", run)
    assert (code, lost.rpartition("/")[2] in said, contents(run)) == (2, True, before)


def keys(value, place=()):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield (*place, key)
            yield from keys(inner, (*place, key))
    elif isinstance(value, list) and value:
        yield from keys(value[0], (*place, 0))


def test_a_manifest_that_lacks_any_key_is_analysed_or_named(tmp_path):
    directory = Synthetic(tmp_path, reps=1).write()
    text, refused = (directory / "manifest.json").read_text(), 0
    for *place, key in keys(json.loads(text)):
        holder = manifest = json.loads(text)
        for step in place:
            holder = holder[step]
        del holder[key]
        (directory / "manifest.json").write_text(json.dumps(manifest))
        (directory / "trials.csv").unlink(missing_ok=True)
        code, said = call("report", directory)
        assert "Traceback" not in said, (place, key)
        assert code != 2 or "manifest.json" in said, (place, key, said)
        refused += code == 2
    assert refused > 40
