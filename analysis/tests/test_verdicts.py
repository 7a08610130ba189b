"""These nights get the further rounds that they ask for, as they would in a campaign."""

import json
import random
import shutil

import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.regression import detection, entries, further_rounds
from quiclab_analysis.regression.verdict import FindingKind
from synthetic import Synthetic, cell, fail
from test_load import load, loaded
from test_regression import created, lossy, plain, written

BUILDS = ("baseline", "candidate")
PINNED = {build: {} for build in BUILDS}
TRIAL_SECONDS = 0.03


def handshakes(directory, reps, noise=0.02, **plan):
    return Synthetic(directory, [cell(variant=build) for build in BUILDS], reps=reps, noise=noise, **plan)


def loads(directory, reps, **plan):
    cells = [loaded(variant=build, arrival="200/s") for build in BUILDS]
    return load(directory, cells, reps=reps, metric="latency_p50_ms", **plan)


def scale(records, factor, columns=("ttfb_ms", "first_byte_ms")):
    for record in records:
        for column in columns:
            record["client"]["report"][column] *= factor


def slower(factor, builds=(1,)):
    return lambda run: [scale(run.of_cell(number), factor) for number in builds]


def every(step, change, builds=(1,)):
    """The candidate is hit one round before the baseline."""
    return lambda run: [
        change(record) for number in builds for record in run.of_cell(number)[step - 1 - number :: step]
    ]


def stall(record):
    for column in ("ttfb_ms", "first_byte_ms"):
        record["client"]["report"][column] += 200


def crash(record):
    fail(record["server"], exit_code=-11)


class Nights:
    def __init__(self, directory):
        self.directory, self.days, self.batches = directory, 0, []

    def add(self, change=lambda run: None, make=handshakes, reps=30, has_sources=True, **plan):
        night = self.directory / f"night{self.days:02}"
        night.mkdir()
        (night / "night.json").write_text(json.dumps({"created": created(self.days), "finished": True, "errors": []}))
        commits = {"baseline": "base", "candidate": f"day{self.days}"}
        sources = {build: {"liboqs": {"git": "/r", "commit": name, "sha256": name}} for build, name in commits.items()}
        plan = {"sources": sources if has_sources else PINNED, "time_limit_s": 600} | plan
        if not self.days:
            (night / "accepted.json").write_text(json.dumps({"accepted": created(0), "sources": {}}))
        self.days += 1

        def measured(name, rounds):
            run = make(night / name, rounds, **plan)
            for record in run.records:
                record |= {"started": 1.8e9 + record["trial"] * TRIAL_SECONDS, "elapsed_s": TRIAL_SECONDS}
            change(run)
            return run

        measure = "load" if make is loads else "handshake"
        written(measured(measure, reps))
        self.batches, again = [], None
        while wanted := further_rounds.plan(night).by_measure:
            assert [(rounds.cell, rounds.rounds) for rounds in wanted[measure]] == [
                (0, wanted[measure][0].rounds),
                (1, wanted[measure][0].rounds),
            ]
            self.batches.append(wanted[measure][0].rounds)
            again = measured(f"{measure}-again", sum(self.batches))
            again.write()
        if again:
            written(again)
        return self

    @property
    def verdict(self):
        return detection.find_regressions(entries.scan(self.directory))

    @property
    def found(self):
        verdict = self.verdict
        return verdict.exit_code, [
            (finding.kind, finding.metric and finding.metric.column) for finding in verdict.regressions
        ]


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path).add()


def test_a_quiet_night_needs_no_further_rounds(nights):
    assert (nights.add().found, nights.batches) == ((0, []), [])


@pytest.mark.parametrize(
    ("change", "kind", "column"),
    [
        (every(20, stall), FindingKind.TAIL, "ttfb_ms"),
        (every(20, crash), FindingKind.COMPLETION, None),
        (every(20, lambda record: scale([record], 2)), FindingKind.TAIL, "ttfb_ms"),
    ],
)
def test_what_befalls_one_trial_in_twenty_gets_the_rounds_that_prove_it(nights, change, kind, column):
    assert nights.add(change, reps=40).found == (1, [(kind, column)])
    (finding,) = nights.verdict.regressions
    assert (len(nights.batches) > 0, finding.before, finding.after) == (True, 0, pytest.approx(0.05, abs=0.003))


def test_a_late_response_is_a_regression(nights):
    assert nights.add(lambda run: scale(run.of_cell(1), 12, ["first_byte_ms"])).found == (
        1,
        [(FindingKind.PAIRED, "first_byte_ms")],
    )


@pytest.mark.parametrize("errors", [90, 9000])
def test_a_load_that_begins_to_fail_requests_is_a_regression(tmp_path, errors):
    def failing(run):
        for record in run.of_cell(1):
            record["client"]["report"] |= {
                "errors": errors,
                "error_causes": {"status": {"count": errors, "example": "503"}},
            }

    nights = Nights(tmp_path).add(make=loads, reps=3).add(failing, make=loads, reps=3)
    finding = nights.verdict.regressions[0]
    assert (finding.kind, finding.before, finding.after) == (
        FindingKind.ERRORS,
        0,
        pytest.approx(errors / (9000 + errors)),
    )


@pytest.mark.parametrize("change", [crash, stall])
def test_what_befalls_both_builds_alike_is_no_regression(nights, change):
    # The first rounds end just after the candidate's trial was hit, and before the baseline's.
    assert nights.add(every(40, change, builds=(0, 1)), reps=39).found == (0, [])
    assert len(nights.batches) == 1


def noisy(factor):
    def change(run):
        chance = random.Random(len(run.records))
        for record in run.records:
            scale([record], chance.lognormvariate(0, 0.4))
        scale(run.of_cell(1), factor)

    return change


def test_a_noisy_night_gets_rounds_until_it_rules_out_the_margin(nights):
    assert nights.add(noisy(1)).found == (0, [])
    (row,) = nights.verdict.rows.values()
    assert (row.pairs, row.bound < 0.1) == (30 + sum(nights.batches), True)
    assert row.pairs > 100


def test_a_noisy_night_gets_rounds_until_it_proves_a_slowdown(nights):
    assert nights.add(noisy(1.2)).found == (1, [(FindingKind.PAIRED, "ttfb_ms")])


def test_a_night_whose_time_is_up_names_the_cell_and_does_not_pass(nights, capsys):
    nights.add(noisy(1.2), time_limit_s=2)
    assert 0 < sum(nights.batches) * 2 * TRIAL_SECONDS <= 2
    assert main(["history", str(nights.directory)]) == 2
    assert "a worsening of 10% is not ruled out in x25519" in capsys.readouterr().out


def test_a_confirmed_regression_fails_below_a_wide_margin_which_spares_a_noisy_night_its_rounds(nights):
    assert nights.add(slower(1.05), margin=1).found == (1, [(FindingKind.PAIRED, "ttfb_ms")])
    assert (nights.add(noisy(0.9), margin=1).found, nights.batches) == ((0, []), [])


def test_a_median_that_has_changed_peaks_does_not_pass_although_most_pairs_are_alike(nights):
    def change(run):
        lossy(run)
        for number, stalled in enumerate((14, 16)):
            for record in run.of_cell(number)[:stalled]:
                scale([record], 20)

    assert nights.add(change, time_limit_s=0.01).found == (2, [])
    assert "medians are further apart" in nights.verdict.undecided[0].text


def test_a_lost_gain_fails_every_night_until_it_is_back(nights):
    for _ in range(3):
        assert nights.add(slower(0.7)).found == (0, [])
    for _ in range(3):
        assert nights.add(slower(0.98)).found == (1, [(FindingKind.LOST_GAIN, "ttfb_ms")])
    (finding,) = nights.verdict.regressions
    assert (finding.since.name, finding.change.value) == ("night03", pytest.approx(0.4, abs=0.02))
    assert nights.add(slower(0.7)).found == (0, [])


def test_a_noisy_night_must_rule_out_the_margin_from_an_earlier_gain(nights):
    nights.add(slower(0.5)).add(slower(0.5))
    assert nights.add(noisy(0.56), time_limit_s=0.01).found == (2, [])
    assert "until the night night02" in nights.verdict.undecided[0].text


def test_one_lucky_night_is_no_gain_to_lose(nights):
    assert nights.add().add(slower(0.7)).add().add().found == (0, [])


@pytest.mark.parametrize("has_sources", [True, False])
def test_a_step_in_both_builds_is_news_about_the_host_unless_it_is_all_that_there_is(tmp_path, has_sources):
    nights = Nights(tmp_path)
    for day in range(13):
        nights.add(slower(1.3 if day >= 10 else 1, builds=(0, 1)), reps=12, has_sources=has_sources)
    verdict = nights.verdict
    steps = [
        (finding.kind, finding.since.name) for finding in (verdict.host_news if has_sources else verdict.regressions)
    ]
    assert (verdict.exit_code, steps) == (0 if has_sources else 1, [(FindingKind.OVER_TIME, "night10")])


@pytest.mark.parametrize(
    ("times", "expected"), [([2, 2.3, 6, 6, 2.2], [0, 0, 2, 2, 0]), ([2] + [6] * 11, [0] + [2] * 11)]
)
def test_a_jump_that_cannot_be_confirmed_as_a_step_does_not_pass_until_it_is_undone(tmp_path, times, expected):
    codes = []
    for day, ms in enumerate(times):
        plain(tmp_path / f"run{day}", day, ms)
        codes.append(detection.find_regressions(entries.scan(tmp_path)).exit_code)
    assert codes == expected


def test_a_jump_right_after_an_accepted_night_without_sources_does_not_pass(tmp_path):
    nights = Nights(tmp_path).add(has_sources=False).add(slower(3, builds=(0, 1)), has_sources=False)
    assert [finding.kind for finding in nights.verdict.undecided] == [FindingKind.OVER_TIME]


def test_a_median_that_changes_peaks_by_chance_is_no_jump(tmp_path):
    def slow_in(rounds):
        return lambda run: [scale(run.of_cell(number)[:rounds], 1.8) for number in (0, 1)]

    nights = Nights(tmp_path).add(slow_in(3), reps=8, has_sources=False).add(slow_in(17), has_sources=False)
    before, after = nights.verdict.series[0].values
    assert after > before * 1.5
    assert nights.found == (0, [])


def invalid_baseline(run):
    run.of_cell(0)[0]["client"]["report"]["payload_verified"] = False


@pytest.mark.parametrize(
    ("changes", "code"),
    [([invalid_baseline], 2), ([invalid_baseline, slower(3)], 1), ([every(1, crash, builds=[0]), slower(3)], 2)],
)
def test_a_baseline_that_fails_lets_no_candidate_pass(nights, changes, code):
    assert nights.add(lambda run: [change(run) for change in changes]).found[0] == code


def test_stalls_are_followed_up_on_a_link_where_the_baseline_has_some_too(nights):
    def change(run):
        slower(10, builds=(0, 1))(run)
        every(37, stall, builds=[0])(run)
        every(13, stall)(run)

    assert nights.add(change, reps=40).found == (1, [(FindingKind.TAIL, "ttfb_ms")])


def test_a_night_that_was_judged_while_it_ran_is_judged_by_all_its_rounds_afterwards(nights):
    again = nights.add().directory / "night01/handshake-again"
    written(handshakes(again, 5, sources=PINNED))
    shutil.rmtree(again / "raw")
    handshakes(again, 20, sources=PINNED).write()
    assert [row.pairs for row in nights.verdict.rows.values()] == [50]


def compared(tmp_path, change_before, change_after, reps=25, **plan):
    for name, change in (("a", change_before), ("b", change_after)):
        change(run := Synthetic(tmp_path / name, [cell(), cell(kem="kyber768")], reps=reps, **plan))
        written(run)
    return detection.compare_runs(entries.load(tmp_path / "a"), entries.load(tmp_path / "b"), 0.2)


def built(key, factor):
    def change(run):
        run.manifest["hosts"]["beta"]["builds"]["quiche"] = {"key": key}
        scale(run.of_cell(1), factor)

    return change


@pytest.mark.parametrize(
    ("key", "factor", "code"), [("new", 1.1, 0), ("new", 1.2, 2), ("new", 1.4, 1), ("old", 1.4, 2), ("old", 2.5, 1)]
)
def test_compare_needs_the_whole_interval_on_one_side_and_more_where_nothing_differs(tmp_path, key, factor, code):
    assert compared(tmp_path, built("old", 1), built(key, factor)).exit_code == code


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        (every(4, stall), FindingKind.TAIL),
        (lambda run: scale(run.of_cell(1), 12, ["first_byte_ms"]), FindingKind.COMPARED),
    ],
)
def test_compare_watches_the_tail_and_the_response(tmp_path, change, kind):
    verdict = compared(tmp_path, lambda run: None, change, reps=60)
    assert [finding.kind for finding in verdict.regressions] == [kind]


def test_compare_does_not_pass_a_few_new_stalls(tmp_path):
    verdict = compared(tmp_path, lambda run: None, every(8, stall))
    assert (verdict.exit_code, [finding.kind for finding in verdict.undecided]) == (2, [FindingKind.TAIL])
