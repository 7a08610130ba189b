from collections import Counter

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.host import HostError
from ansible_collections.quiclab.testbed.plugins.module_utils.runner import callgrind
from hypothesis import given
from hypothesis import strategies as st

OUTPUT = """\
events: Ir
ob=(1) /opt/bin/endpoint
fn=(1) main
10 5
cob=(2) /lib/libc-2.31.so
cfn=(2) memcpy'main
calls=2 40
+1 700
+2 3
ob=(2)
fn=(2)
40 600
* 100
fn=(3) 0x0000000000001234'memcpy'main
0 9
totals: 717
"""
MAIN, MEMCPY = ("endpoint", "main"), ("libc", "memcpy")


def test_a_function_has_its_own_instructions_and_not_those_of_its_calls():
    stacks = callgrind.read(OUTPUT.splitlines(keepends=True))
    assert stacks == {(MAIN,): 8, (MEMCPY, MAIN): 700, (("libc", "[unknown]"), MEMCPY, MAIN): 9}


@pytest.mark.parametrize("damaged", [OUTPUT.replace("40 600\n", ""), OUTPUT.replace("totals: 717\n", "")])
def test_an_output_that_does_not_add_up_is_refused(damaged):
    with pytest.raises(HostError, match="add up"):
        callgrind.read(damaged.splitlines(keepends=True))


def test_the_later_exchanges_follow_the_callers_of_the_first():
    other, new = ("endpoint", "other"), ("endpoint", "new")
    first = Counter({(MEMCPY, MAIN): 30, (MEMCPY, other): 10, (MAIN,): 1})
    found = callgrind.summed([first, Counter({(MEMCPY,): 41, (MAIN,): 2, (new,): 5})])
    assert found == {(MEMCPY, MAIN): 60, (MEMCPY, other): 20, (MEMCPY,): 1, (MAIN,): 3, (new,): 5}


FRAMES = st.lists(st.sampled_from([("x", name) for name in "abcde"]), min_size=1, max_size=6).map(tuple)


@given(st.dictionaries(FRAMES, st.integers(1, 10) | st.integers(10**5, 10**6), min_size=1))
def test_condensing_keeps_each_functions_own_count_and_every_stack_that_matters(stacks):
    def own(counts):
        return sum((Counter({stack[0]: count}) for stack, count in counts.items()), Counter())

    kept = callgrind.condensed(Counter(stacks))
    assert own(kept) == own(stacks)
    assert all(kept[stack] >= count for stack, count in stacks.items() if count >= sum(stacks.values()) / 250)
