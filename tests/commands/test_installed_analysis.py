"""The analysis reaches the roles' profile rules through a link, which each way of installing it must carry."""

import json
import sys

import pytest
from quiclab_analysis.evidence.profile.rules import built_in
from shell import copy_checkout, sh

SHOW = """
import json
from quiclab_analysis.evidence.profile import rules
print(json.dumps([rules.__file__, rules.built_in()]))
"""
INSTALL = {
    "pip": ("pip install --no-deps --no-build-isolation --no-index --target ../installed ./analysis", "."),
    "galaxy": (
        "ansible-galaxy collection build && ansible-galaxy collection install --no-deps -p ../installed *.tar.gz",
        "ansible_collections/quiclab/testbed/analysis/src",
    ),
}


@pytest.mark.parametrize("installer", INSTALL)
def test_an_installed_analysis_has_the_rules_of_every_role(tmp_path, installer):
    command, packages = INSTALL[installer]
    copy_checkout(tmp_path / "checkout")
    sh(f"PATH={sys.prefix}/bin:$PATH; rm ansible.cfg; {command}", tmp_path / "checkout").succeeded()
    sh("rm -r checkout", tmp_path).succeeded()
    shown = sh(f"{sys.executable} -c '{SHOW}'", tmp_path / "installed" / packages).succeeded()
    source, rules = json.loads(shown.text)
    assert source.startswith(str(tmp_path))
    assert rules == built_in()
