from ansible_collections.quiclab.testbed.plugins.module_utils.runner import folding
from hypothesis import given
from hypothesis import strategies as st

RUNNER = 7


def sample(pid, moment, weight, *frames):
    return [f"  {pid} {moment:.9f}:   {weight} \n", *(f"\t   ffab {frame}\n" for frame in frames), "\n"]


def test_only_the_endpoints_work_within_a_trial_counts():
    work = ("udp_sendmsg ([kernel.kallsyms])", "send (/usr/lib/libc-2.31.so)", "run (/opt/a (b)/endpoint)")
    lines = [
        *sample(8, 0.5, 1, *work),
        *sample(8, 1.5, 10, *work),
        *sample(RUNNER, 1.6, 100, *work),
        "  8 1.7: PERF_RECORD_LOST lost 5\n",
        *sample(9, 1.8, 1000, "exit_mmap ([kernel.kallsyms])", "do_exit ([kernel.kallsyms])"),
        *sample(8, 2.5, 10000, *work),
        *sample(9, 3.5, 20, *work),
        *sample(9, 3.6, 3),
    ]
    folded = folding.fold(lines, [(1, 2), (3, 4)], RUNNER)
    assert (folded.samples, folded.lost) == (3, 5)
    assert dict(folded.weights) == {
        (("kernel", "udp_sendmsg"), ("libc", "send"), ("endpoint", "run")): 30,
        (("unknown", "[unknown]"),): 3,
    }


def test_a_function_is_named_with_the_archive_that_it_came_from():
    frames = ("_ZN4bssl4sealEi (/bin/endpoint)", "_ZN6quiche4send17h0123456789abcdefE (/bin/endpoint)")
    folded = folding.fold(sample(8, 1, 4, "seal (/lib/libc.so.6)", *frames), [(0, 2)], RUNNER)
    text = folding.text(folded, {"_ZN4bssl4sealEi": "libssl", "seal": "libcrypto"})
    assert text == "endpoint`quiche::send;libssl`bssl::seal;libc`seal 4\n"


@given(st.lists(st.tuples(st.floats(0, 5), st.integers(1, 10**6), st.text("ab(); <", min_size=1))))
def test_every_sample_in_a_window_is_counted_once(samples):
    lines = [line for moment, weight, name in samples for line in sample(8, moment, weight, f"{name} (/x)")]
    folded = folding.fold(lines, [(1, 2), (3, 4)], RUNNER)
    inside = [weight for moment, weight, _ in samples if 1 <= round(moment, 9) <= 2 or 3 <= round(moment, 9) <= 4]
    assert (folded.samples, folded.weights.total()) == (len(inside), sum(inside))
