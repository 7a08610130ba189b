"""Every file that the analysis reads is refused past its limit."""

import os

import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.model import limits
from quiclab_analysis.stats import tables


def refused(capsys, *arguments):
    assert main(list(map(str, arguments))) == 2
    return capsys.readouterr().err


@pytest.mark.parametrize(
    ("run", "pattern", "limit"),
    [
        ("handshake", "manifest.json", limits.MANIFEST),
        ("handshake", "raw/*/*/settings.json", limits.RECORD),
        ("handshake", "raw/*/*/trials.jsonl", limits.TRIALS),
        ("handshake", "raw/*/*/keys.log", limits.KEY_LOG),
        ("handshake", "raw/*/*/capture.pcap", limits.CAPTURE),
        ("goodput", "raw/*/*/profile-*.folded", limits.PROFILE),
        ("goodput", "raw/*/*/profile-*.jsonl", limits.TRIALS),
    ],
)
def test_a_raw_file(stored_run, capsys, run, pattern, limit):
    directory = stored_run(run)
    os.truncate(path := min(directory.glob(pattern)), limit.size + 1)
    assert f"{path} is larger than" in refused(capsys, "report", directory)


def test_a_table(tmp_path):
    (path := tmp_path / "trials.csv").touch()
    os.truncate(path, limits.TABLE.size + 1)
    with pytest.raises(limits.LimitError, match=r"trials\.csv is larger than 4GiB"):
        tables.read_trials(path)


@pytest.mark.parametrize(("name", "limit"), [("capture.pcap", limits.CAPTURE), ("keys.log", limits.KEY_LOG)])
def test_any_capture_and_its_key_log(stored_run, capsys, name, limit):
    directory = stored_run("handshake") / "raw/lab-client/slice-0000"
    os.truncate(directory / name, limit.size + 1)
    said = refused(capsys, "pcap", directory / "capture.pcap", "--keylog", directory / "keys.log")
    assert f"{name} is larger than" in said


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("a0: &a0 {a: b}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)), "line 1"),
        ("helpers: " + "[" * 5000, "line 1: lists and mappings are nested"),
        ("helpers: " + "9" * 5000, "is not YAML"),
        ("#" * (limits.YAML.size + 1), "is larger than 4MiB"),
    ],
    ids=["merges", "nested", "number", "large"],
)
def test_attribution_rules(stored_run, capsys, tmp_path, text, phrase):
    (rules := tmp_path / "rules.yml").write_text(text)
    assert phrase in refused(capsys, "report", "--rules", rules, stored_run("goodput"))
