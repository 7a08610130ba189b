import pytest
from quiclab_analysis.cli import main
from synthetic import Synthetic, cell

SHAPE = {"workload": "handshakes", "connections": 64, "streams": 1, "arrival": "closed", "workers": 1}


def loaded(cost_ms=1.0, **axes):
    """A cell whose server takes `cost_ms` for a response."""
    return cell(ttfb_ms=cost_ms, **SHAPE | {"duration": "5s"} | axes)


def window(busy, memory=2**20, **other):
    used = dict.fromkeys(["cpu_s", "busiest_s", "neediest_s"], 5 * busy)
    return {"wall_s": 5, **used, "memory_bytes": memory, "sent_bytes": 0, "link_bps": 10**9} | other


def load(directory, cells, **plan):
    run = Synthetic(directory, cells, noise=0, measure="load", **plan)
    run.manifest["stacks"]["quiche"]["features"] = ["workload"]
    for number, planned in enumerate(run.manifest["plan"]["cells"]):
        axes, cost = planned["axes"], planned["ttfb_ms"] / 1000
        offered = float(axes["arrival"][:-2]) if axes["arrival"] != "closed" else 1 / cost
        rate = min(offered, 1 / cost)
        for entry in run.of_cell(number):
            for name in ("client", "server"):
                said = entry[name]["report"]
                kind = {key: said[key] for key in ("group_id", "signature_id", "cipher_id", "resumed")}
                said |= {"all_responses": 9000, "workers": 1, "errors": 0}
                said["handshake_kinds"] = [kind | {"peer_verified": name == "client", "count": 9000}]
            entry["client"]["report"] |= {
                "all_connections": 9000,
                "responses": round(rate * 5),
                "offered": round(offered * 5),
                "duration_ms": 5000,
                "connections": axes["connections"],
                "streams": 1,
                **dict.fromkeys(["latency_p50_ms", "latency_p99_ms"], 2 / (1.001 - rate * cost)),
            }
            entry["client"]["window"] = window(0.3)
            entry["server"]["window"] = window(rate * cost, 2**20 + axes["connections"] * 20480)
    return run


def report(run, capsys):
    assert main(["report", str(run.write())]) == 0
    return capsys.readouterr().out


def test_the_rate_and_the_cost_come_from_the_window_alone(tmp_path):
    trial = load(tmp_path, [loaded(2.0)]).results().trials.iloc[0]
    assert (trial.status, trial.limited_by, trial.handshakes_per_s) == ("ok", "server", 500)
    assert (trial.server_cpu_ms_per_handshake, trial.client_cpu_percent) == pytest.approx((2, 30))
    assert trial[["requests_per_s", "server_cpu_ms_per_request"]].isna().all()


def test_capacity_is_a_multiple_of_the_references_cpu_time(tmp_path, capsys):
    said = report(load(tmp_path, [loaded(), loaded(2.5, sig="mldsa44")]), capsys)
    assert "ML-DSA-44: the server needs 2.50 times as much CPU as with X25519 and RSA-2048" in said
    assert "erial" not in (tmp_path / "report.html").read_text().split("base64")[0]


@pytest.mark.parametrize(
    ("client", "server", "limit"),
    [
        (window(0.99), window(0.7), "client"),
        (window(0.99), window(0.99), "client"),
        (window(0.3, neediest_s=4.9), window(0.7), "client"),
        (window(0.88), window(1), "server"),
        (window(0.4), window(0.5), "client"),
        (window(0.4), window(0.5, sent_bytes=6 * 10**8), "link"),
        (window(0.4), window(1, sent_bytes=10**9), "server"),
    ],
)
def test_a_rate_is_a_capacity_only_if_the_server_limited_it(tmp_path, capsys, client, server, limit):
    run = load(tmp_path, [loaded()])
    for entry in run.records:
        entry["client"]["window"], entry["server"]["window"] = client, server
    assert ("not the server's capacity" in report(run, capsys)) == (limit == "client")
    row = (tmp_path / "tables/capacity.md").read_text().splitlines()[-1].split(" | ")
    assert row[2:5] == [limit, "1,000", "1,000" if limit == "server" else ""]


@pytest.mark.parametrize(
    ("side", "change", "reason"),
    [
        ("server", {"all_responses": 8999}, "the client counts 9000 responses, and the server only 8999"),
        ("server", {"workers": 2}, "the server reports workers 2, not 1"),
        ("server", {"handshake_kinds": "many"}, "has read 0 handshakes back, of 9000"),
        ("client", {"connections": 63}, "had 63 connections at once, not 64"),
        ("client", {"all_connections": 64}, "did not open a connection for each request"),
        ("client", {"duration_ms": 4000}, "window was not 5 s"),
    ],
)
def test_a_load_that_was_not_as_asked_is_invalid(tmp_path, side, change, reason):
    run = load(tmp_path, [loaded()])
    run.records[0]["server"]["stopped"] = "peer"
    run.records[0][side]["report"] |= change
    trial = run.results().trials.iloc[0]
    assert trial.status == "invalid"
    assert reason in trial.reason


@pytest.mark.parametrize(
    "change", [{"group_id": 23}, {"resumed": True}, {"peer_verified": False}, {"early_data": True}]
)
def test_one_handshake_of_another_kind_makes_the_trial_invalid(tmp_path, change):
    run = load(tmp_path, [loaded()])
    kinds = run.records[0]["client"]["report"]["handshake_kinds"]
    kinds.append(kinds[0] | change | {"count": 1})
    assert f"1 of the client's 9001 handshakes had {min(change)}" in run.results().trials.reason[0]


def test_a_percentile_that_the_slow_trials_lack_has_no_median(tmp_path, capsys):
    run = load(tmp_path, [loaded()], metric="latency_p99_ms")
    del run.records[0]["client"]["report"]["latency_p99_ms"]
    results = run.results()
    assert results.median(results.run.cells[0], "latency_p50_ms")
    assert results.median(results.run.cells[0], "latency_p99_ms") is None
    main(["report", str(run.write())])
    assert "too few responses for latency_p99_ms" in capsys.readouterr().out


def with_errors(run, count, cause="status", cell=0, **more):
    for entry in run.of_cell(cell):
        said = entry["client"]["report"]
        said |= {
            "errors": count,
            "errors_by_cause": {cause: {"count": count, "example": "503"}},
            "latency_errors": count,
        }
        said |= more
    return run


def test_a_few_errors_are_a_metric_and_are_named_by_their_cause(tmp_path, capsys):
    run = with_errors(load(tmp_path, [loaded()]), 45)
    assert "in one trial 45 status (503)" in report(run, capsys)
    trial = run.results().trials.iloc[0]
    assert (trial.status, trial.limited_by, trial.error_percent) == ("ok", "server", pytest.approx(4500 / 9045))


@pytest.mark.parametrize(("arrival", "status"), [("closed", "failed"), ("500/s", "ok")])
def test_many_errors_leave_no_capacity_and_no_cost(tmp_path, arrival, status):
    trial = with_errors(load(tmp_path, [loaded(arrival=arrival)]), 100).results().trials.iloc[0]
    assert (trial.status, trial.error_percent) == (status, pytest.approx(100 / 91))
    assert trial[["limited_by", "server_cpu_ms_per_handshake", "client_cpu_ms_per_handshake"]].isna().all()


@pytest.mark.parametrize("exit_code", [0, 1])
def test_one_wrong_payload_makes_the_trial_invalid(tmp_path, exit_code):
    run = with_errors(load(tmp_path, [loaded()]), 1, "payload")
    run.records[0]["client"]["exit_code"] = exit_code
    assert set(run.results().trials.status) == {"invalid"}


def test_a_percentile_among_the_errors_is_the_slowest_and_not_left_out(tmp_path):
    run = load(tmp_path, [loaded(arrival="500/s")], metric="latency_p99_ms")
    for entry in run.records[:3]:
        entry["client"]["report"] |= {"errors": 900, "latency_errors": 500, "latency_p99_ms": None}
    results = run.results()
    sample = results.sample(results.run.cells[0], "latency_p99_ms")
    assert (len(sample), list(sample[:3])) == (8, [float("inf")] * 3)


def test_a_client_that_left_its_errors_out_of_the_latencies_has_none(tmp_path):
    run = with_errors(load(tmp_path, [loaded(arrival="500/s")]), 900, latency_errors=None)
    assert run.results().trials[["latency_p50_ms", "latency_p99_ms"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ({"stopped": "peer", "exit_code": -9, "report": None}, "timeout"),
        ({"stopped": "peer", "exit_code": -11, "report": None}, "crash"),
        ({"stopped": None, "exit_code": -11, "report": None}, "crash"),
        ({"stopped": "peer", "exit_code": 1, "report": {"error": "a worker ended"}}, "crash"),
    ],
)
def test_a_server_that_crashed_or_hung_has_failed(tmp_path, server, cause):
    run = load(tmp_path, [loaded()])
    run.records[0]["server"] |= server
    assert list(run.results().trials.iloc[0][["status", "cause"]]) == ["failed", cause]


@pytest.mark.parametrize(
    ("axes", "timeouts", "status"),
    [({}, 1, "ok"), ({}, 32, "failed"), ({"loss": "1%"}, 32, "ok"), ({"loss": "1%"}, 64, "failed")],
)
def test_a_server_that_stopped_answering_has_failed_however_few_requests_that_hit(tmp_path, axes, timeouts, status):
    trial = with_errors(load(tmp_path, [loaded(**axes)]), timeouts, "timeout").results().trials.iloc[0]
    assert (trial.status, trial.error_percent < 1) == (status, True)


@pytest.mark.parametrize(("arrival", "cause"), [("closed", "payload"), ("closed", "status"), ("500/s", "status")])
def test_a_load_that_begins_to_fail_is_a_regression(tmp_path, capsys, arrival, cause):
    metric = {"metric": "latency_p99_ms"} if arrival != "closed" else {}
    before = load(tmp_path / "before", [loaded(arrival=arrival)], **metric)
    after = with_errors(load(tmp_path / "after", [loaded(arrival=arrival)], **metric), 9000, cause, latency_p99_ms=None)
    assert main(["compare", str(before.write()), str(after.write())]) == 1
    assert "No regression" not in capsys.readouterr().out


def test_errors_that_the_median_latency_does_not_show_are_a_regression(tmp_path, capsys):
    before, after = (load(tmp_path / name, [loaded(arrival="500/s")], metric="latency_p50_ms") for name in "ab")
    assert main(["compare", str(before.write()), str(with_errors(after, 1000).write())]) == 1
    assert "10% of the requests failed, and 0% before" in capsys.readouterr().out


def test_a_percentile_that_only_lacks_samples_is_not_the_slowest(tmp_path):
    results = with_errors(load(tmp_path, [loaded()]), 1).results()
    assert len(results.sample(results.run.cells[0], "latency_p999_ms")) == 0


@pytest.mark.parametrize(
    ("workers", "server", "limit"),
    [
        (4, window(1), "one_worker"),
        (4, window(1, cpu_s=19), "server"),
        (1, window(0.3, waited_s=3), "other_work"),
    ],
)
def test_neither_one_busy_worker_nor_a_wait_for_the_cpu_is_a_capacity(tmp_path, workers, server, limit):
    run = load(tmp_path, [loaded(workers=workers)])
    for entry in run.records:
        entry["server"]["window"], entry["server"]["report"]["workers"] = server, workers
    assert set(run.results().trials.limited_by) == {limit}


def test_the_knee_lies_after_the_last_rate_that_is_held(tmp_path, capsys):
    cells = [loaded(arrival=f"{rate}/s") for rate in (200, 500, 800, 990, 2000)]
    assert "the knee lies between 800/s and 990/s." in report(load(tmp_path, cells, metric="latency_p99_ms"), capsys)
    assert (tmp_path / "figures/latency_over_arrival.png").exists()


def test_the_memory_of_a_connection_is_the_slope_over_several_runs(tmp_path, capsys):
    cells = [loaded(workload="requests", connections=count) for count in (10, 100, 200)]
    said = report(load(tmp_path, cells, metric="requests_per_s"), capsys)
    assert "20.0 KiB of memory for each open connection" in said
