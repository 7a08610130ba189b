"""The rules of docs/architecture.md."""

import ast
import re
import sys

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model import metrics
from ansible_collections.quiclab.testbed.plugins.module_utils.model.scenarios import registry
from shell import ROOT

MODEL = ROOT / "plugins/module_utils/model"
ROWS = re.findall(r"(?m)^\| `((?:plugins|analysis)/\S+)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text())
MAY_IMPORT = {ROOT / folder: set(re.findall(r"`(\w+)`", names)) for folder, names in ROWS}
SOURCES = sorted({path.resolve() for top in ("plugins", "analysis/src") for path in (ROOT / top).glob("**/*.py")})


def folder_of(path):
    """The innermost of the table's folders."""
    return next((folder for folder in (path, *path.parents) if folder in MAY_IMPORT), None)


def imports(path, text):
    """Yield a path for each of the project's modules, and a name for any other."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]
        elif isinstance(node, ast.ImportFrom):
            package = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            yield from ((package / alias.name).resolve() for alias in node.names)


def violations(path, text):
    own = folder_of(path)
    for target in imports(path, text):
        if isinstance(target, str):
            allowed = {*sys.stdlib_module_names, *(() if own == MODEL else ("ansible",))}
            on_hosts = path.is_relative_to(MODEL.parent)
            if target in ("ansible_collections", "quiclab_analysis") or (on_hosts and target not in allowed):
                yield target
        elif other := folder_of(target):
            if other != own and other.name not in MAY_IMPORT[own]:
                yield other.name
        # The controller's folders share the small modules beside them, but not those that call them.
        elif own.parent.name != "plugin_utils" or {"commands", "launch"} & set(target.relative_to(own.parent).parts):
            yield str(target.relative_to(ROOT))


@pytest.mark.parametrize("folder", MAY_IMPORT, ids=lambda folder: folder.name)
def test_a_folder_imports_only_what_the_page_allows(folder):
    paths = [path for path in SOURCES if folder_of(path) == folder]
    assert paths
    assert {path.name: found for path in paths if (found := list(violations(path, path.read_text())))} == {}


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("plugins/module_utils/model/new.py", "from .. import host"),
        ("plugins/module_utils/model/new.py", "import yaml"),
        ("plugins/module_utils/runner/new.py", "from ...plugin_utils import paths"),
        ("plugins/plugin_utils/inputs/new.py", "from ..plan import planner"),
        ("plugins/plugin_utils/plan/new.py", "from ..commands import COMMANDS"),
        ("analysis/src/quiclab_analysis/stats/new.py", "def late():\n    from ..report.write import render"),
    ],
)
def test_an_import_against_the_flow_is_found(path, line):
    assert list(violations(ROOT / path, line))


def test_only_the_scenarios_name_a_scenario():
    constants = "|".join(type(scenario).__name__.upper() for scenario in registry.SCENARIOS)
    # A table's file may have any name.
    naming = re.compile(rf"""(?<!name=)["']({"|".join(registry.MEASURES)})["']|(\bis( not)?|[=!]=) ({constants})\b""")
    found = [path for path in SOURCES if naming.search(path.read_text())]
    # The reader of experiment files knows an earlier spelling of one.
    assert {path.parent.name for path in found if path.name != "experiment.py"} == {"scenarios"}


def test_the_manual_describes_each_metric():
    manual = "".join((ROOT / "docs" / name).read_text() for name in ("results.md", "captures.md", "load.md"))
    named = set(re.findall(r"`(\w+)`", manual))
    assert [name for name in metrics.METRICS if not {name, re.sub("^(client|server)", "SIDE", name)} & named] == []
