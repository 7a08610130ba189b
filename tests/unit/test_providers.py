"""Whose code an algorithm is by default, and that no comparison takes liboqs's for the library's own."""

import json
from dataclasses import replace
from itertools import pairwise

import own_certificates
import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.nights import BASELINE, CANDIDATE
from ansible_collections.quiclab.testbed.plugins.plugin_utils import peers
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import same_code
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns.variants import paired
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import cert_dir, experiment
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import needs, planner
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan.request import merge
from plans import launcher, plan
from quiclab_analysis.evidence.profile.rules import Rules
from quiclab_analysis.model.errors import UserError
from quiclab_analysis.regression import detection, entries, wording
from quiclab_analysis.regression.verdict import Finding, FindingKind, Verdict, VerdictRow
from quiclab_analysis.study import sections
from quiclab_analysis.study.study import Study
from stored_plans import measured, request_of, stored

ML = "liboqs 0.13.0"
EVERY_AXIS = {
    "kem": "x25519mlkem768",
    "key_share": "mlkem1024",
    "sig": "mldsa44",
    "issuer_sig": "mldsa65",
    "root_sig": "mldsa87",
    "client_sig": "mldsa65",
    "chain": 2,
}
PAPERS = [path.stem for path in sorted(experiment.PRESETS.glob("*.yml")) if "\nbeside:" in path.read_text()]


@pytest.mark.parametrize("impl", ["quiche", "lsquic", "boringssl", "openssl", "openssl:boringssl"])
def test_a_library_runs_its_own_code_on_every_axis(impl):
    made = plan(impl=impl, **EVERY_AXIS)
    (cell,) = made.cells
    assert (cell.unsupported, cell.loads) == (None, {"client": {}, "server": {}})
    assert "liboqs" not in [build.role for build in needs.of([made]).builds]
    (cell,) = plan(impl=impl, liboqs="always", **EVERY_AXIS).cells
    assert list(cell.providers.values()) == [ML] * 6


def test_liboqs_has_only_what_the_library_lacks():
    (cell,) = plan(kem="mlkem768", sig="mldsa44", client_sig="falcon512").cells
    assert cell.providers == {"kem": ML, "sig": "builtin", "client_sig": "liboqs 0.8.0"}


def test_the_classical_reference_takes_a_clients_signature_from_the_same_code():
    made = plan(classical=True, kem="kyber768", client_sig="mldsa44", liboqs="always")
    assert [cell.providers["client_sig"] for cell in made.cells] == [ML, ML]


@pytest.mark.parametrize("name", PAPERS)
def test_a_papers_preset_asks_for_liboqs_and_for_lsquics_hex_dump(name):
    request = merge(experiment.load(experiment.locate(name))[0], {})
    assert {value for sweep in request.sweeps for value in sweep["liboqs"]} == {"always"}
    cells = planner.plan(request).cells
    assert [cell.axes["hex_dump"] for cell in cells] == [True if "lsquic" in cell.impl else None for cell in cells]


def test_the_hex_dump_is_lsquics_alone_and_no_obstacle_to_its_peer():
    made = plan(impl="lsquic,lsquic:quiche,quiche", hex_dump="true")
    assert [(cell.axes["hex_dump"], cell.unsupported) for cell in made.cells] == [(True, None)] * 2 + [(None, None)]
    cell, options = made.cells[1], {}
    builds = {name: peers.Installed(f"/{name}") for name in ("lsquic", "quiche", "boringssl")}
    for side in ("client", "server"):
        host = launcher(made, side, builds, {cell.certificate: "/certs"})
        argv = host.launch(cell).argv
        options[side] = dict(pairwise(argv)).get("--hex-dump")
    assert options == {"client": "true", "server": None}


def test_sources_that_replace_liboqs_are_measured_in_every_variant(tmp_path):
    asked = {"impl": ["quiche", "openssl"], "kem": ["x25519mlkem768", "kyber768"]}
    request = request_of(tmp_path / "plan.yml", asked | {"sources": {"liboqs": {"path": str(tmp_path)}}})
    cells = planner.plan(request).cells
    assert [cell.kem_provider for cell in cells] == [ML, ML, "liboqs 0.8.0", "liboqs 0.8.0"] * 2
    request = request_of(tmp_path / "plan.yml", asked | {"sources": {"quiche": {"path": str(tmp_path)}}})
    assert planner.plan(request).cells[0].kem_provider == "builtin"


def test_a_key_without_its_seed_takes_its_algorithm_from_liboqs(tmp_path, monkeypatch):
    directory = str(own_certificates.write(tmp_path))
    read = cert_dir.load(directory)
    axes = {"sig": "mldsa65", "issuer_sig": "mldsa44", "root_sig": "mldsa65", "chain": 2}
    monkeypatch.setattr(cert_dir, "load", lambda _: replace(read, axes=axes, key=replace(read.key, lacks_seed=True)))
    boringssl, openssl = plan(cert_dir=directory, impl="boringssl,openssl", kem="x25519mlkem768").cells
    assert (boringssl.unsupported, boringssl.loads["server"]) == (None, {"sig": ML, "root_sig": ML})
    assert (openssl.unsupported, openssl.loads["server"]) == (None, {})
    assert "seed" in plan(cert_dir=directory, liboqs="builtin").cells[0].unsupported


@pytest.mark.parametrize(
    ("function", "category"),
    [("BCM_mldsa44_parse_public_key", "signature"), ("BCM_mlkem768_parse_public_key", "key_exchange")],
)
def test_a_profile_charges_boringssls_own_code_to_its_algorithm(function, category):
    stack = ["libssl`SSL_do_handshake", f"libcrypto`bssl::{function}", "libcrypto`bssl::BORINGSSL_keccak_absorb"]
    assert Rules().attribute(stack, "x25519mlkem768", "mldsa44").category == category


def night_of(tmp_path, content, **texts):
    request = request_of(tmp_path / "plan.yml", content, **texts)
    return planner.plan(paired(request, {BASELINE: {}, CANDIDATE: {}})), request


def history_of(tmp_path, content, accepted=True):
    """Its baseline took from liboqs whatever BoringSSL could, without having been asked to."""
    made, _ = night_of(tmp_path, content, liboqs="always")
    cells = []
    for cell in made.cells:
        loads = {side: {} if cell.stack_names[side] == "openssl" else some for side, some in cell.loads.items()}
        cells.append(replace(cell, loads=loads))
    night = tmp_path / "history/first"
    stored(night / "handshake", replace(made, cells=cells, departures={}))
    if accepted:
        (night / "accepted.json").write_text(json.dumps({"accepted": "2027-01-15T09:00:00Z", "sources": {}}))
    return same_code.baseline_plans(night.parent)


@pytest.mark.parametrize("accepted", [True, False])
def test_a_history_goes_on_with_the_code_that_it_measured(tmp_path, accepted):
    content = {"impl": ["quiche", "openssl", "openssl:boringssl"], "kem": "x25519mlkem768"}
    baselines = history_of(tmp_path, content, accepted)
    usual, request = night_of(tmp_path, content | {"kem": ["x25519mlkem768", "mlkem1024"]})
    kept = same_code.continued(usual, request, baselines)
    assert {(cell.impl, cell.axes["kem"], side) for cell in kept.cells for side in cell.loads if cell.loads[side]} == {
        ("quiche", "x25519mlkem768", "client"),
        ("quiche", "x25519mlkem768", "server"),
        ("openssl:boringssl", "x25519mlkem768", "server"),
    }
    assert {build.variant for build in needs.of([kept]).builds if build.role == "liboqs"} == {BASELINE, CANDIDATE}
    (said,) = same_code.remarks(usual, kept)
    assert "x25519mlkem768 on quiche from liboqs 0.13.0" in said
    assert "-e liboqs=default" in said
    # Accepting such a night changes nothing.
    assert [cell.loads for cell in same_code.continued(usual, request, [kept]).cells] == [c.loads for c in kept.cells]


@pytest.mark.parametrize("liboqs", ["default", "builtin"])
def test_the_user_may_move_a_history_to_the_librarys_own_code(tmp_path, liboqs):
    baselines = history_of(tmp_path, {"sig": "mldsa44"})
    usual, request = night_of(tmp_path, {"sig": "mldsa44"}, liboqs=liboqs)
    kept = same_code.continued(usual, request, baselines)
    assert {cell.sig_provider for cell in kept.cells} == {"builtin"}
    assert same_code.remarks(usual, kept) == []


def test_a_history_of_both_implementations_keeps_both(tmp_path):
    usual, request = night_of(tmp_path, {"sig": "mldsa44", "liboqs": ["default", "builtin"]})
    baseline, _ = night_of(tmp_path, {"sig": "mldsa44", "liboqs": ["always", "builtin"]})
    kept = same_code.continued(usual, request, [replace(baseline, departures=usual.departures)])
    assert [cell.sig_provider for cell in kept.cells] == [ML, ML, "builtin", "builtin"]


@pytest.mark.parametrize(("worse", "option"), [("quiche", True), ("openssl", False)])
def test_a_bisection_is_told_the_code_of_the_cell_that_got_worse(tmp_path, worse, option):
    content = {"impl": ["quiche", "openssl"], "kem": "x25519mlkem768"}
    kept = same_code.continued(*night_of(tmp_path, content), history_of(tmp_path, content))
    sources = {name: {"boringssl": {"git": "/r", "commit": name, "sha256": name}} for name in (BASELINE, CANDIDATE)}
    night = tmp_path / "history/second"
    measured(night / "handshake", replace(kept, sources=sources))
    record = {"created": "2027-01-16T08:00:00Z", "finished": True, "errors": [], "bisect": "bisect.yml"}
    (night / "night.json").write_text(json.dumps(record))
    entry = entries.load(night)
    verdict = Verdict(entry, entry, {key: VerdictRow(cell, None) for key, cell in entry.cells.items()})
    for key, cell in entry.cells.items():
        if worse in cell.label:
            verdict.regressions.append(Finding(FindingKind.PAIRED, cell, "", cell.measure.metric, entry.baseline[key]))
    (command,) = wording.bisections(verdict)
    assert ("-e liboqs=always" in command, "liboqs 0.13.0" in wording.headline(verdict)) == (option, option)


def test_a_release_that_was_asked_for_once_is_not_kept(tmp_path):
    asked, _ = night_of(tmp_path, {"sig": "mldsa44"}, liboqs="0.13.0")
    usual, request = night_of(tmp_path, {"sig": "mldsa44"})
    assert {cell.sig_provider for cell in same_code.continued(usual, request, [asked]).cells} == {"builtin"}


def runs(tmp_path, kem, *values):
    return [
        measured(tmp_path / value.replace(".", ""), plan(kem=kem, sig="mldsa44", liboqs=value, reps=8)).run.directory
        for value in values
    ]


# With mlkem768, both runs have liboqs=0.13.0 in their tables.
@pytest.mark.parametrize("kem", ["x25519", "mlkem768"])
def test_no_comparison_takes_liboqs_for_the_librarys_own_code(tmp_path, kem):
    directories = runs(tmp_path, kem, "always", "default")
    verdict = detection.compare_runs(*map(entries.load, directories), 0.2)
    assert "no cell in common" in wording.headline(verdict)
    assert len({cell.label for directory in directories for cell in entries.load(directory).cells.values()}) == 2
    with pytest.raises(UserError, match="no other cell is like it"):
        Study(directories, {"run": "always"}, None)
    (group,) = sections.groups(Study(directories, {"run": "always", "liboqs": "0.13.0"}, None))
    (said,) = group.sentences()
    assert "times the TTFB of liboqs=0.13.0 (" in said


def test_the_librarys_own_code_is_one_cell_however_it_was_asked_for(tmp_path):
    directories = runs(tmp_path, "x25519mlkem768", "builtin", "default")
    assert detection.compare_runs(*map(entries.load, directories), 0.2).exit_code == 0
    assert Study(directories, {"run": "builtin"}, None).entries[1].is_unpaired
