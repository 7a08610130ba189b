"""`quiclab-analyze history` on three real nights: a baseline, the same commit of liboqs again, and a slower commit."""

import json
import shutil

from quiclab_analysis.cli import main


def test_the_verdict_names_the_slow_commit_and_finds_no_regression_in_the_unchanged_one(unpacked, capsys):
    history = unpacked("nights")
    *_, slow = sorted(path.parent for path in history.glob("*/night.json"))
    manifest = json.loads((slow / "handshake/manifest.json").read_text())
    commit = manifest["plan"]["sources"]["candidate"]["liboqs"]["commit"]
    assert main(["history", str(history)]) == 1
    said = capsys.readouterr().out
    assert "Regression: the handshake time (TTFB) of kyber768 on quiche rose by" in said
    assert commit[:12] in said

    shutil.rmtree(slow)
    code = main(["history", "--json", str(history)])
    verdict = json.loads(capsys.readouterr().out)
    assert (verdict["regressions"], verdict["faults"]) == ([], [])
    # A noisy night that had no further rounds is inconclusive.
    assert code == (0 if verdict["ruled_out"] <= 0.1 else 2)
