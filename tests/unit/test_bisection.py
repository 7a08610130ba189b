import math
from dataclasses import replace

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.bisection import (
    Assessment,
    Bisection,
    Comparison,
    Judgement,
    Symptom,
    SymptomKind,
)
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.builds import repository
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import bisect_words, search
from hypothesis import given
from hypothesis import strategies as st
from repositories import commit, git

SUSPECT = Symptom(SymptomKind.TIME, "handshake", [0, 1], "TTFB")
CONFIRMED = replace(SUSPECT, effect=0.05)


def line(count):
    return {f"c{number}": [f"c{number - 1}"] for number in range(1, count + 1)}


@st.composite
def histories(draw):
    """Draw a history with merges. The last commit has all others among its ancestors."""
    parents, tips = {}, ["c0"]
    for number in range(1, draw(st.integers(1, 40))):
        own = draw(st.lists(st.sampled_from(["c0", *parents]), min_size=1, max_size=2, unique=True))
        parents[f"c{number}"] = own
        tips = [*(tip for tip in tips if tip not in own), f"c{number}"]
    return parents | {"bad": tips}


def having(parents, culprit):
    found = {culprit}
    for name, own in parents.items():
        if found & set(own):
            found.add(name)
    return found


def search_to_the_end(parents, judge, suspects=(SUSPECT,), good="c0", bases=("c0",)):
    """Return the conclusion, the last state, and the turns after the first."""
    bad = list(parents)[-1]
    survey = Comparison(bad, good, None, outcome=Assessment(Judgement.SUSPECT, "", suspects))
    state = Bisection("quiche", "url", good, bad, 600, [], [survey])
    turns = []
    while isinstance(found := search.advance(state, parents, bases), search.Turn):
        judged = replace(found.comparison, outcome=Assessment(judge(found.comparison), "Text.", [CONFIRMED]))
        state = replace(state, comparisons=[*state.comparisons, judged])
        turns.append(found)
    return found, state, turns


def searched(*arguments, **options):
    """Return the conclusion, and the comparisons that narrowed the range."""
    found, state, _ = search_to_the_end(*arguments, **options)
    return found, [comparison for comparison in state.comparisons if comparison.symptom == CONFIRMED]


def said(*arguments, **options):
    """Return the lines of the summary, with the headline first."""
    found, state, _ = search_to_the_end(*arguments, **options)
    summary = bisect_words.summary(state, found, lambda commit: f"Subject of {commit}")
    return [summary.headline, *summary.lines]


def truthful(worse, broken=()):
    def judge(comparison):
        if {comparison.commit, comparison.against} & set(broken):
            return Judgement.SKIPPED
        return Judgement.BAD if comparison.commit in worse and comparison.against not in worse else Judgement.GOOD

    return judge


@given(histories(), st.data())
def test_the_culprit_is_found_in_any_history_and_confirmed_against_its_parent(parents, data):
    culprit = data.draw(st.sampled_from(list(parents)))
    found, compared = searched(parents, truthful(having(parents, culprit)))
    assert (found.outcome, found.commits) == ("culprit", [culprit])
    assert (compared[-1].commit, compared[-1].against) == (culprit, parents[culprit][0])
    assert {comparison.against for comparison in compared[:-1]} <= {"c0"}


@given(st.integers(1, 200), st.data())
def test_a_line_of_commits_takes_no_more_steps_than_halving_does(count, data):
    culprit = data.draw(st.integers(1, count))
    _, compared = searched(line(count), truthful(having(line(count), f"c{culprit}")))
    assert len(compared) <= math.ceil(math.log2(count)) + 1


@given(st.integers(1, 32), st.sets(st.integers(1, 31), max_size=12))
def test_commits_that_do_not_build_widen_the_answer_only_where_they_touch_the_culprit(culprit, broken):
    found, _ = searched(line(32), truthful(having(line(32), f"c{culprit}"), [f"c{number}" for number in broken]))
    first = next(number for number in range(culprit, 0, -1) if number - 1 not in broken)
    last = next(number for number in range(culprit, 33) if number not in broken)
    assert found.commits == [f"c{number}" for number in range(first, last + 1)]
    assert found.outcome == ("culprit" if first == last else "range")


def test_a_long_row_of_broken_commits_is_left_in_a_few_steps():
    broken = [f"c{number}" for number in range(400, 600)]
    found, compared = searched(line(1000), truthful(having(line(1000), "c900"), broken))
    assert found.commits == ["c900"]
    assert len(compared) < 22


def test_a_culprit_that_its_parent_does_not_bear_out_is_a_range():
    found, _ = searched(
        line(8),
        lambda comparison: Judgement.BAD if comparison.commit >= "c5" > "c1" > comparison.against else Judgement.GOOD,
    )
    assert (found.outcome, found.commits) == ("range", ["c1", "c2", "c3", "c4", "c5"])


@pytest.mark.parametrize(("judgement", "outcome"), [(Judgement.GOOD, "not_worse"), (Judgement.SKIPPED, "not_judged")])
def test_nothing_is_searched_unless_a_suspect_is_confirmed(judgement, outcome):
    tried = []

    def judge(comparison):
        tried.append(comparison.commit)
        return judgement

    found, compared = searched(line(8), judge, [SUSPECT] * 3)
    assert (found.outcome, found.commits, compared, tried) == (outcome, (), [], ["c8"] * 3)


def test_cleared_suspects_do_not_vouch_for_the_cells_that_did_not_build():
    outcome = Assessment(Judgement.SUSPECT, "", [SUSPECT], fault="Building lsquic failed")
    cleared = Comparison("c8", "c0", SUSPECT, outcome=Assessment(Judgement.GOOD, "Text."))
    state = Bisection("boringssl", "url", "c0", "c8", 600, [], [Comparison("c8", "c0", None, outcome=outcome), cleared])
    found = search.advance(state, line(8))
    assert (found.outcome, bisect_words.summary(state, found, str).lines[0]) == ("not_judged", outcome.fault)


@given(histories(), st.data())
def test_from_another_branch_the_merge_bases_are_measured_first(parents, data):
    culprit = data.draw(st.sampled_from(list(parents)))
    found, compared = searched(parents, truthful(having(parents, culprit)), good="tag", bases=["b", "c0"])
    assert (found.outcome, found.commits) == ("culprit", [culprit])
    assert [(comparison.commit, comparison.against) for comparison in compared[:2]] == [("b", "tag"), ("c0", "tag")]


@pytest.mark.parametrize("base", ["b", "c0"])
def test_a_bad_merge_base_ends_the_search(base):
    found, compared = searched(line(8), truthful({base, *line(8)}), good="tag", bases=["b", "c0"])
    assert (found.outcome, found.commits, compared[-1].commit) == ("bad_merge_base", (), base)
    headline, reason, *_ = said(line(8), truthful({base, *line(8)}), good="tag", bases=["b", "c0"])
    assert headline == f'Regression: Text. The merge base {base} "Subject of {base}" is already bad.'
    assert f"fixed between {base} and tag" in reason


@pytest.mark.parametrize(("first", "outcome"), [("c1", "range"), ("c5", "culprit")])
def test_a_merge_base_that_does_not_build_is_a_doubt_unless_a_parent_settles_it(first, outcome):
    found, _ = searched(line(8), truthful(having(line(8), first), ["c0"]), good="tag")
    assert (found.outcome, found.commits) == (outcome, [first])
    text = " ".join(said(line(8), truthful(having(line(8), first), ["c0"]), good="tag"))
    assert ("merge base c0 could not be judged" in text) == (outcome == "range")


@given(st.integers(1, 200), st.sampled_from([["c0"], ["b", "c0"]]), st.data())
def test_the_steps_that_are_said_to_be_left_are_right_or_one_too_many(count, bases, data):
    culprit = data.draw(st.integers(1, count))
    *_, turns = search_to_the_end(line(count), truthful(having(line(count), f"c{culprit}")), bases=bases)
    assert {turn.steps_left - left for left, turn in enumerate(reversed(turns))} <= {0, 1}
    assert turns[-1].steps_left == 0


def test_the_longest_ending_fits_into_a_summary_and_counts_the_commits_that_it_leaves_out():
    broken = [f"c{number}" for number in range(30)]
    headline, *lines = said(line(32), truthful(having(line(32), "c9"), broken), good="tag")
    assert 'one of the 30 up to c30 "Subject of c30"' in headline
    assert (len(lines), lines[1]) == (7, "In question: 27 earlier commits, which verdict.json lists")


def test_a_good_that_is_an_ancestor_is_not_measured_against_itself():
    """The comparisons of a stored search keep their meaning only if none is put before them."""
    _, compared = searched(line(8), truthful(having(line(8), "c6")))
    assert [comparison.commit for comparison in compared] == ["c4", "c6", "c5", "c6"]


def test_one_merge_base_two_and_none(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tree := tmp_path / "tree").mkdir()
    root = commit(tree)
    empty = git(tree, "rev-parse", "HEAD^{tree}")

    def made(name, *parents):
        own = git(tree, "commit-tree", empty, "-m", name, *(word for parent in parents for word in ("-p", parent)))
        git(tree, "tag", name, own)
        return own

    left, right, unrelated = made("left", root), made("right", root), made("unrelated")
    good, bad = made("good", left, right), made("bad", right, left)
    url = str(tree)
    for ref in ("good", "bad", "unrelated"):
        repository.commit(url, ref)
    assert (repository.merge_bases(url, root, bad), repository.merge_bases(url, left, right)) == ([root], [root])
    assert repository.between(url, left, right) == {right: [root]}
    assert repository.merge_bases(url, good, bad) == sorted([left, right])
    assert repository.between(url, good, bad) == {bad: [right, left]}
    assert repository.merge_bases(url, unrelated, right) == []
    assert repository.between(url, unrelated, right) == {root: [], right: [root]}


def test_the_range_is_what_bad_has_and_good_lacks(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tree := tmp_path / "tree").mkdir()
    good, own = commit(tree), commit(tree)
    git(tree, "checkout", "-b", "side", good)
    (tree / "file").touch()
    side = commit(tree)
    git(tree, "checkout", "main")
    git(tree, "merge", "--no-edit", "side")
    bad = repository.commit(str(tree), "main")
    assert repository.commit(str(tree), "HEAD~2") == repository.commit(str(tree), good[:10]) == good
    found = repository.between(str(tree), good, bad)
    assert (found, list(found)[-1]) == ({own: [good], side: [good], bad: [own, side]}, bad)
    for ends, phrase in {(bad, good): "wrong way round", (bad, bad): "same"}.items():
        with pytest.raises(UserError, match=phrase):
            repository.between(str(tree), *ends)
