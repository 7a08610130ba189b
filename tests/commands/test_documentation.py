import json
import re
import sys

from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import algorithms, experiment, variables
from shell import ROOT, sh


def test_ansible_doc_describes_every_role_and_plugin():
    folders = {"role": ["roles/*"], "module": ["plugins/action/*.py", "plugins/modules/*.py"]}
    folders |= {kind: [f"plugins/{kind}/*.py"] for kind in ("filter", "lookup", "callback", "test")}
    for kind, patterns in folders.items():
        paths = [path for pattern in patterns for path in ROOT.glob(pattern)]
        names = {f"quiclab.testbed.{path.stem}" for path in paths}
        said = sh(f"{sys.prefix}/bin/ansible-doc --json --type={kind} {' '.join(names)}").succeeded()
        assert set(json.loads(said.text)) == names != set()


def test_the_manual_has_every_variable_algorithm_and_preset():
    expected = {
        "variables": [*variables.AXES, *variables.SETTINGS],
        "algorithms": [name for kind in ("kem", "sig", "cipher") for name in algorithms.catalogue(kind)],
        "experiments": [path.stem for path in experiment.PRESETS.glob("*.yml")],
    }
    for page, names in expected.items():
        assert set(names) - set(re.findall(r"`(\w+)`", (ROOT / "docs" / f"{page}.md").read_text())) == set()


def test_every_link_of_the_manual_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.+)", page.read_text())
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [(page, *link) for page in pages for link in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text())]
    assert {(page.parent / path).resolve() for page, path, _ in links} >= set(pages[1:])
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), (page, path)
        assert not anchor or anchor in anchors(target), (page, path, anchor)
