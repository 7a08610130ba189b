"""The rules of docs/architecture.md."""

import ast
import re
import sys
import typing
from graphlib import TopologicalSorter
from importlib import import_module

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model import metrics, peers
from ansible_collections.quiclab.testbed.plugins.module_utils.model.scenarios import registry
from quiclab_analysis.evidence import peers as peer_analyses
from quiclab_analysis.evidence import scenarios as scenario_analyses
from quiclab_analysis.report import sections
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
        elif own.parent.name != "plugin_utils" or {"commands", "peers"} & set(target.relative_to(own.parent).parts):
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
        ("plugins/plugin_utils/plan/new.py", "from .. import peers"),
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
    # The reader of experiment files knows an earlier spelling of one, and a migration is about fixed stored data.
    exempt = ("experiment.py", "older_tables.py")
    assert {path.parent.name for path in found if path.name not in exempt} == {"scenarios"}


def module_file(target):
    """The file that an import's path names. The path may end in a name that is defined in that file."""
    candidates = (file for path in (target, target.parent) for file in (path.with_suffix(".py"), path / "__init__.py"))
    return next((file for file in candidates if file.is_file()), None)


def test_no_modules_import_each_other_in_a_circle():
    imported = {
        path: {module_file(target) for target in imports(path, path.read_text()) if not isinstance(target, str)}
        for path in SOURCES
    }
    # This raises CycleError, which lists the files of the circle.
    TopologicalSorter(imported).prepare()


PEER_CLASSES = typing.get_args(peers.Peer)
KIND_CLASSES = {
    kind.__name__
    for kind in (
        *PEER_CLASSES,
        *peer_analyses.BY_MODEL.values(),
        *map(type, registry.SCENARIOS),
        *map(type, scenario_analyses.ANALYSES),
    )
}
# Each of these has a value in only some scenarios, or only against a service.
STANDS_FOR_A_KIND = re.compile(r".*(\[(axes\.)?(SERVICE|WORKLOAD)\]|\b(SERVICE|WORKLOAD)\.of\(.*\)|\.duration_s)")


def truth_tested(node):
    """The expressions directly under a node whose truth decides something."""
    if isinstance(node, ast.If | ast.IfExp | ast.While):
        return [node.test]
    if isinstance(node, ast.comprehension):
        return node.ifs
    if isinstance(node, ast.BoolOp):
        return node.values
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return [node.operand]
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("any", "all", "bool"):
        return [getattr(argument, "elt", argument) for argument in node.args]
    return []


def branches_on_a_kind(text):
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and {"peers", "scenarios"} & set((node.module or "").split(".")):
            yield from (alias.name for alias in node.names if alias.name in KIND_CLASSES)
        if isinstance(node, ast.Attribute) and node.attr in KIND_CLASSES:
            yield node.attr
        values = (test for test in truth_tested(node) if isinstance(test, ast.Attribute | ast.Call | ast.Subscript))
        yield from filter(STANDS_FOR_A_KIND.fullmatch, map(ast.unparse, values))


def test_only_the_scenarios_and_the_peers_branch_on_their_kind():
    homes = {"scenarios", "peers", "peers.py"}
    # The section on services is named by that kind of peer, and picks its cells.
    own_section = ROOT / "analysis/src/quiclab_analysis/report/sections/service.py"
    shared = [path for path in SOURCES if homes.isdisjoint(path.relative_to(ROOT).parts) and path != own_section]
    assert {str(path): found for path in shared if (found := list(branches_on_a_kind(path.read_text())))} == {}


@pytest.mark.parametrize(
    "line",
    [
        "from ..model.peers import Program",
        "from .scenarios.load import LoadAnalysis",
        "isinstance(peer, peers.Service)",
        "sides = 1 if cell[SERVICE] else 2",
        "is_load = any(cell[WORKLOAD] for cell in cells)",
        "is_single = works and not cell.duration_s",
    ],
)
def test_a_branch_on_a_kind_is_found(line):
    assert list(branches_on_a_kind(line))


def test_each_scenario_and_peer_has_an_analysis_whose_sections_exist():
    # The analysis has the model under another package name, so only the classes' names can be compared.
    analysed = {kind.__name__ for kind in (*scenario_analyses.BY_MODEL, *peer_analyses.BY_MODEL)}
    assert analysed == {kind.__name__ for kind in (*map(type, registry.SCENARIOS), *PEER_CLASSES)}
    names = {name for analysis in peer_analyses.BY_MODEL.values() for name in analysis.sections}
    for analysis in scenario_analyses.ANALYSES:
        names.update(analysis.sections, analysis.closing_sections, analysis.headline_sections)
    for name in names:
        assert callable(import_module(f"{sections.__name__}.{name}").sections)


def test_the_manual_describes_each_metric():
    manual = "".join((ROOT / "docs" / name).read_text() for name in ("results.md", "captures.md", "load.md"))
    named = set(re.findall(r"`(\w+)`", manual))
    assert [name for name in metrics.METRICS if not {name, re.sub("^(client|server)", "SIDE", name)} & named] == []
