import numpy as np
import pytest
from quiclab_analysis.regression import change_points, significance

LEAST = np.log(1.1)


def drift(chance, nights, correlation=0.9, size=0.1):
    values = [chance.normal(0, size)]
    while len(values) < nights:
        values.append(correlation * values[-1] + chance.normal(0, size * np.sqrt(1 - correlation**2)))
    return np.array(values)


def test_looking_after_every_round_raises_no_more_false_alarms_than_the_level():
    chance, rounds = np.random.default_rng(1), np.arange(1, 151)
    worse = np.cumsum(chance.random((400, len(rounds))) < 0.5, axis=1)
    proven = sum(
        any(significance.is_proven_worse(a, n - a, 0.1) for a, n in zip(row, rounds, strict=True)) for row in worse
    )
    naive = sum(
        any(significance.as_many_worse(a, n - a) <= 0.1 for a, n in zip(row, rounds, strict=True)) for row in worse
    )
    assert 10 <= proven <= 40 < naive


def test_the_likelihood_ratio_is_that_of_its_integral():
    # With n rounds that are all worse, the ratio is (2 ** (n + 1) - 1) / (n + 1).
    assert significance.is_proven_worse(9, 0, 1 / 102.2)
    assert not significance.is_proven_worse(9, 0, 1 / 102.4)


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_drift_is_seldom_taken_for_a_step(correlation):
    chance = np.random.default_rng(1)
    series = (drift(chance, nights, correlation) for nights in (10, 30, 100) * 200)
    assert sum(bool(change_points.find(values, LEAST, 0.01)) for values in series) <= 9


def test_a_step_is_found_on_a_host_that_drifts():
    chance = np.random.default_rng(1)
    found = [change_points.find(drift(chance, 40) + np.repeat([0, 0.4], [37, 3]), LEAST, 0.003) for _ in range(100)]
    assert found.count([37]) >= 95


def test_each_step_of_a_series_is_found_even_after_the_shortest_stay():
    steps = np.repeat([0, 0.3, 0.1], [12, 3, 15]) + np.random.default_rng(1).normal(0, 0.01, 30)
    assert change_points.find(steps, LEAST, 0.001) == [12, 15]


def test_one_odd_night_is_no_step():
    values = np.random.default_rng(1).normal(0, 0.01, 30)
    values[20] += 1
    assert change_points.find(values, LEAST, 0.001) == []
