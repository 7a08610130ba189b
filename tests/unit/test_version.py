import re
import tomllib

import yaml
from shell import ROOT


def test_the_collection_and_the_analysis_have_the_version_of_the_changelogs_first_section():
    heading = re.search(r"(?m)^## (\S+)", (ROOT / "CHANGELOG.md").read_text())[1]
    collection = yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"]
    analysis = tomllib.loads((ROOT / "analysis/pyproject.toml").read_text())["project"]["version"]
    assert heading == collection == analysis
