"""What the user is told of a fault, and what stays on record."""

import faults
from ordeal import suffer
from testbed import CLIENT


def test_offloads_that_were_on_for_five_seconds_void_their_trials(lab):
    run = suffer(lab, faults.offloads_switched_on, "measuring", 1, seconds=5)
    run.failed("Measure them again with -e resume=", "offload")
    assert set(run.attempts.cause) == {"settings"}


def test_a_link_that_was_down_for_thirty_seconds_is_named_and_not_the_deadline(lab):
    run = suffer(lab, faults.link_down, "measuring", 1, seconds=30)
    run.failed("the link was down: test0 lost its carrier")
    assert ("deadline" in run.text.partition("Show the result")[2], set(run.attempts.cause)) == (False, {"link"})


def test_a_killed_tcpdump_ends_the_run_at_once(lab):
    suffer(lab, faults.tcpdump_killed, "measuring", 1).failed(f"{CLIENT}: tcpdump was killed by signal 9")


def test_packets_that_vanish_are_not_the_stacks_fault(lab):
    suffer(lab, faults.packets_lost_silently, "measuring", 1).failed("The test link is blocked", "firewall")
