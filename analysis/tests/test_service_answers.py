"""What a service speaks and prefers is read from its answers, and only a loss of either fails a comparison."""

import json
from dataclasses import replace

import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.evidence.failures import TrialOutcome
from quiclab_analysis.evidence.peers import CompletedTrial, Observations
from quiclab_analysis.evidence.run import Run
from quiclab_analysis.model.causes import Status
from synthetic import CATALOGUE, Synthetic, cell, fail, read_csv
from test_services import URL, as_service, said_by

HYBRID = "x25519mlkem768"
OFFERS = {"any": [HYBRID, "x25519", "p256", "p384"], "any_classical_first": ["x25519", "p256", "p384", HYBRID]}
ALPN = {"h1": "http/1.1", "h2": "h2", "h3": "h3"}
NOT_LISTENING = "nothing listens on UDP port 443 of the server's test address"


def code_points(groups):
    return [CATALOGUE["kem"][group]["code_point"] for group in groups]


def planned(protocol, **keys):
    recorded = "h2" if protocol == "h2" else "default"
    return cell("quiche" if protocol == "h3" else "boringssl", service=URL, protocol=recorded, **keys)


def refuses(entry):
    fail(entry["client"], "the handshake failed")
    entry["client"]["report"]["alert"] = 120


def selects_nothing(entry):
    fail(entry["client"], "the connection was closed")
    entry["client"]["report"] |= {"certificate_verified": True, "ciphertext_bytes": 32}


def does_not_listen(entry):
    fail(entry["client"], "connection refused")
    entry["server"]["report"]["absent"] = NOT_LISTENING


def is_silent(entry):
    fail(entry["client"], "the handshake timed out")


def reaches_the_deadline(entry):
    fail(entry["client"], exit_code=-9, stopped="deadline")


def answers_with_an_error(entry):
    fail(entry["client"], "the stream was reset")


def survey(directory, measured="h1", picks=(HYBRID, HYBRID), inquired=tuple(ALPN), reps=8, **troubles):
    """Return a run with one measured cell. `picks` has a group for each offer, and `troubles` a fault by protocol."""
    questions = [(measured, "x25519"), *((protocol, offer) for protocol in inquired for offer in OFFERS)]
    inquiry = {"is_inquiry": True, "requested": False}
    cells = [planned(measured), *(planned(protocol, reference=None, plan=inquiry) for protocol, _ in questions[1:])]
    run = as_service(Synthetic(directory, cells, reps=reps, swept=[]))
    run.manifest["stacks"]["boringssl"] = {"label": "boringssl", "transport": "tcp", "alpn": "http/1.1"}
    for number, (protocol, kem) in enumerate(questions):
        run.manifest["plan"]["cells"][number]["axes"]["kem"] = kem
        for entry in run.of_cell(number):
            report = entry["client"]["report"]
            report |= {"alpn": ALPN[protocol], "status": 200, "connect_ms": 0.1, "hello_retry": False}
            if kem in OFFERS:
                pick = picks[list(OFFERS).index(kem)]
                shares = [group for group in OFFERS[kem] if group in (HYBRID, "x25519")]
                report |= {"offered_group_ids": code_points(OFFERS[kem]), "key_share_ids": code_points(shares)}
                report |= {"group_id": code_points([pick])[0], "hello_retry": pick not in shares}
            if protocol in troubles:
                troubles[protocol](entry)
    return run


@pytest.mark.parametrize(
    ("trouble", "answer", "sentence"),
    [
        ({}, "| HTTP/2 | accepted |  |", "speaks HTTP/1.1, HTTP/2 and HTTP/3."),
        ({"inquired": ("h1", "h2")}, "| HTTP/2 | accepted |", "speaks HTTP/1.1 and HTTP/2. HTTP/3 was not tried."),
        ({"h2": refuses}, "| HTTP/2 | refused |  |", "speaks HTTP/1.1 and HTTP/3. It refuses HTTP/2."),
        ({"h2": selects_nothing}, "| HTTP/2 | falls back |  |", "Asked for HTTP/2, it falls back to HTTP/1.1."),
        ({"h3": does_not_listen}, "| HTTP/3 |  | nothing listens |", "Nothing listens for HTTP/3."),
        ({"h3": is_silent}, "| HTTP/3 |  | no answer |", "It does not answer over HTTP/3."),
        ({"h3": reaches_the_deadline}, "| HTTP/3 |  | no answer |", "It does not answer over HTTP/3."),
        ({"h3": answers_with_an_error}, "| HTTP/3 |  | failed |", "HTTP/3 fails: the client failed: the stream was"),
    ],
)
def test_an_inquiry_gives_its_answer_and_neither_fails_the_run_nor_enters_its_tables(
    tmp_path, capsys, trouble, answer, sentence
):
    said = said_by(survey(tmp_path, **trouble), capsys)
    assert (sentence in said, "Warning" in said) == (True, False), said
    assert answer in (tmp_path / "tables/accepted_groups.md").read_text()
    for table in ("trials.csv", "summary.csv"):
        assert {row["cell"] for row in read_csv(tmp_path / table)} == {"0"}
    assert len(read_csv(tmp_path / "inquiries.csv")) == len(trouble.get("inquired", ALPN)) * len(OFFERS) * 8


@pytest.mark.parametrize(
    ("picks", "sentence", "row"),
    [
        ((HYBRID, HYBRID), "picks X25519MLKEM768, whether the hybrid comes first or last.", "X25519MLKEM768 | no"),
        ((HYBRID, "x25519"), "picks X25519MLKEM768 if the hybrid comes first, and X25519 if it", "X25519MLKEM768 | no"),
        (("p384", "p384"), "picks P-384, whether", "P-384 | yes"),
    ],
)
def test_the_preferred_group_stands_beside_what_was_offered(tmp_path, capsys, picks, sentence, row):
    assert sentence in said_by(survey(tmp_path, picks=picks), capsys)
    offer = "X25519MLKEM768, X25519, P-256, P-384 | X25519MLKEM768, X25519"
    assert f"| boringssl over TCP | {offer} | {row} |" in (tmp_path / "tables/preferred_groups.md").read_text()


@pytest.mark.parametrize(("optional", "code"), [(True, 0), (None, 1)])
def test_a_broken_build_fails_a_run_unless_only_inquiries_need_it(tmp_path, capsys, optional, code):
    run = survey(tmp_path)
    why = "quiche could not be built"
    for host in run.manifest["hosts"].values():
        host["builds"]["quiche"] = {"key": "", "broken": why, "optional": optional}
    for entry in (*run.of_cell(5), *run.of_cell(6)):
        number = entry["trial"]
        entry.clear()
        entry |= {"trial": number, "skipped": why}
    assert f"whether it speaks HTTP/3: not started: {why}." in said_by(run, capsys, code)


def test_each_pair_of_hosts_has_its_own_answers(tmp_path, capsys):
    run = survey(tmp_path, inquired=("h2", "h2"))
    for number, planned_cell in enumerate(run.manifest["plan"]["cells"]):
        planned_cell["axes"]["pair"] = "a" if number < 3 else "b"
    for entry in (*run.of_cell(3), *run.of_cell(4)):
        selects_nothing(entry)
    assert f"{URL} on the pair a speaks HTTP/1.1 and HTTP/2." in said_by(run, capsys)
    assert "| HTTP/2 | accepted | falls back |" in (tmp_path / "tables/accepted_groups.md").read_text()


def test_a_study_keeps_the_answers_of_each_run(tmp_path):
    old, new = survey(tmp_path / "old", h2=refuses), survey(tmp_path / "new")
    new.manifest["id"] = "another"
    runs = old.write(), new.write()
    # One run has its tables, and the other has only its raw files.
    assert main(["report", str(runs[0])]) == 0
    assert main(["combine", *map(str, runs), "--output", str(tmp_path / "study")]) == 0
    page = (tmp_path / "study/report.html").read_text()
    assert "It refuses HTTP/2." in page
    assert "speaks HTTP/1.1, HTTP/2 and HTTP/3." in page
    assert {row["cell"] for row in read_csv(tmp_path / "study/trials.csv")} == {"0"}


def test_an_alert_that_only_the_capture_shows_is_checked_against_the_other_trials(tmp_path):
    """A browser's own result has no alert."""
    stored = survey(tmp_path, inquired=(), reps=1)
    stored.manifest["plan"]["cells"][0]["axes"]["kem"] = "any"
    fail(stored.records[0]["client"], "net::ERR_SSL_VERSION_OR_CIPHER_MISMATCH")
    run = Run.load(stored.write())
    ((_, trial),) = next(run.slices()).proven_trials()
    with_alert = replace(trial, client=replace(trial.client, report={**trial.client.report, "alert": 40}))
    completed = CompletedTrial(run.cells[0], "default", with_alert, [])
    outcome = Observations(run, [completed]).checked(completed, TrialOutcome(Status.UNSUPPORTED))
    assert outcome.status is Status.FAILED
    assert "accepted nothing like kem=any" in outcome.reason
    assert outcome.reason.endswith("give impl=openssl kem=all")


@pytest.mark.parametrize(("kind", "status"), [({"browser": "chromium"}, Status.OK), ({}, Status.INVALID)])
def test_only_a_browser_may_get_a_body_of_another_size_than_the_other_clients(tmp_path, kind, status):
    cells = [cell(client, service=URL) for client in ("quiche", "lsquic", "other")]
    stored = as_service(Synthetic(tmp_path, cells, reps=1, measure="goodput"), payload_bytes=9000)
    stored.manifest["stacks"]["other"] |= kind
    stored.records[2]["client"]["report"]["payload_bytes"] = 2000
    run = Run.load(stored.write())
    recorded = next(run.slices()).proven_trials()
    trials = [CompletedTrial(run.cell_of(number), "default", trial, []) for number, trial in recorded]
    assert Observations(run, trials).checked(trials[2], TrialOutcome(Status.OK)).status is status


def test_a_response_after_a_fall_back_does_not_show_that_the_service_speaks_http2(tmp_path):
    run = survey(tmp_path, "h2", inquired=(), reps=2)
    run.records[0]["client"]["report"]["alpn"] = "http/1.1"
    refuses(run.records[1])
    assert list(run.results().trials.status) == ["invalid", "unsupported"]


def test_a_pick_from_a_single_group_is_no_preference(tmp_path, capsys):
    run = survey(tmp_path)
    for entry in run.records:
        entry["client"]["report"]["offered_group_ids"] = code_points([HYBRID])
    assert "picks" not in said_by(run, capsys)


def test_a_measured_offer_whose_pick_changes_is_invalid(tmp_path):
    run = survey(tmp_path, inquired=())
    run.manifest["plan"]["cells"][0]["axes"]["kem"] = "any"
    run.records[-1]["client"]["report"]["group_id"] = code_points([HYBRID])[0]
    trials = run.results().trials
    assert list(trials.status) == ["ok"] * 7 + ["invalid"]
    assert trials.reason[7].endswith("it picked x25519mlkem768, and in other trials x25519")


@pytest.mark.parametrize(
    ("protocol", "trouble", "status", "guess", "knowledge"),
    [
        ("h1", refuses, "unsupported", "(TLS alert 120). If it has only HTTP/2, add protocol=h2", "protocol=h2"),
        ("h1", selects_nothing, "failed", "If it has only HTTP/2, add protocol=h2", "protocol=h2"),
        ("h2", refuses, "unsupported", "which protocols it speaks, give protocol=h1,h2,h3", "protocol=h1"),
        ("h2", selects_nothing, "invalid", "did not select protocol=h2", "protocol=h1"),
        ("h3", does_not_listen, "failed", "If it has no HTTP/3, give impl=boringssl", "protocol=h2"),
        ("h3", is_silent, "failed", "If it has no HTTP/3, give impl=boringssl", "protocol=h2"),
        ("h3", reaches_the_deadline, "failed", "If it has no HTTP/3, give impl=boringssl", "protocol=h2"),
    ],
)
def test_a_protocol_that_the_service_lacks_has_a_status_and_a_way_out(
    tmp_path, capsys, protocol, trouble, status, guess, knowledge
):
    alone = survey(tmp_path / "alone", protocol, inquired=(), **{protocol: trouble})
    assert set(alone.results().trials.status) == {status}
    assert guess in said_by(alone, capsys, code=1)
    inquired = survey(tmp_path / "inquired", protocol, **{protocol: trouble})
    assert f"so give impl=boringssl {knowledge}" in said_by(inquired, capsys, code=1)


@pytest.mark.parametrize(("limit", "status"), [(30, "ok"), (29, "invalid")])
def test_a_page_is_invalid_if_the_service_takes_fewer_requests_at_once(tmp_path, limit, status):
    run = survey(tmp_path, "h2", inquired=(), reps=1)
    run.manifest["plan"]["cells"][0]["axes"]["objects"] = 30
    run.records[0]["client"]["report"] |= {
        "objects": 30,
        "payload_bytes": 180,
        "stream_limit": limit,
        "last_byte_ms": 3,
    }
    trial = run.results().trials.iloc[0]
    assert (trial.status, trial["size"]) == (status, 6)
    assert ("Give objects=29 or less" in str(trial.reason)) == (status == "invalid")


def test_a_protocol_that_is_refused_only_sometimes_is_a_failure(tmp_path):
    run = survey(tmp_path, "h2", inquired=())
    refuses(run.records[0])
    assert list(run.results().trials.status) == ["failed"] + ["ok"] * 7


@pytest.mark.parametrize(
    ("before", "after", "code", "words"),
    [
        ({}, {}, 0, "No regression"),
        ({}, {"picks": ("x25519", "x25519")}, 1, f"{URL}: It no longer prefers X25519MLKEM768 over TCP, and picks X"),
        ({}, {"picks": (HYBRID, "x25519")}, 1, "picks X25519 from several groups, the hybrid last"),
        ({"picks": ("x25519", "x25519")}, {}, 0, "No regression"),
        ({"picks": ("x25519", "x25519")}, {"picks": ("p256", "p256")}, 0, "No regression"),
        ({}, {"h2": refuses}, 1, "It used to speak HTTP/2, and now: the service refuses protocol=h2"),
        ({}, {"h2": selects_nothing}, 1, "It used to speak HTTP/2"),
        ({}, {"h3": does_not_listen}, 1, "It used to speak HTTP/3, and now: nothing listens"),
        ({}, {"h3": is_silent}, 1, "It used to speak HTTP/3"),
        ({"h3": is_silent}, {"h3": is_silent}, 0, "No regression"),
        ({"inquired": ()}, {"h2": refuses}, 0, "did not ask for the service's protocols"),
        ({}, {"inquired": ()}, 0, "No regression"),
    ],
)
def test_only_a_lost_protocol_or_a_lost_preference_is_a_regression(tmp_path, capsys, before, after, code, words):
    runs = survey(tmp_path / "before", reps=30, **before), survey(tmp_path / "after", reps=30, **after)
    assert main(["compare", *(str(run.write()) for run in runs)]) == code
    assert words in capsys.readouterr().out


def test_a_history_names_the_service_in_its_verdict(tmp_path):
    for night, troubles in enumerate([{}, {"h2": refuses}]):
        run = survey(tmp_path / f"night-{night}", **troubles)
        run.manifest["created"] = f"2027-01-1{night}T08:00:00Z"
        run.write()
    assert main(["history", str(tmp_path)]) == 1
    (finding,) = json.loads((tmp_path / "verdict.json").read_text())["regressions"]
    assert (finding["name"], finding["kind"]) == (URL, "exact")
    assert "It used to speak HTTP/2" in (tmp_path / "junit.xml").read_text()
