"""Another version of a browser is another build, which a comparison of two runs names. Nights use the same list."""

import json
import shutil

from quiclab_analysis.evidence.run import Run
from quiclab_analysis.regression import differences


def test_two_runs_differ_in_the_version_of_their_browser(unpacked, tmp_path):
    first = Run.load(directory := unpacked("browsers"))
    shutil.copytree(directory, tmp_path / "later")
    manifest = json.loads((directory / "manifest.json").read_text())
    chromium = manifest["hosts"]["lab-client"]["builds"]["chromium"]
    before, chromium["key"] = chromium["key"], "999.0.1 with ChromeDriver 999.0.1"
    (tmp_path / "later/manifest.json").write_text(json.dumps(manifest))
    later, cell = Run.load(tmp_path / "later"), first.cells[0]

    assert differences.between(first, cell, first, cell) == []
    assert differences.between(first, cell, later, cell) == [
        f"the build of chromium ({before}, then {chromium['key']})"
    ]
