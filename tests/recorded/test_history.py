"""Three nights: the baseline, the same commit of liboqs again, and one that slows its encapsulation down."""

import json
import shutil

from quiclab_analysis.cli import main


def test_the_slow_commit_is_caught_and_named_and_the_unchanged_one_is_no_regression(unpacked, capsys):
    history = unpacked("nights")
    *_, slow = sorted(path.parent for path in history.glob("*/night.json"))
    commit = json.loads((slow / "handshake/manifest.json").read_text())["plan"]["sources"]["candidate"]["liboqs"][
        "commit"
    ]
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
