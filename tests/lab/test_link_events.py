"""What the runner sees of an outage that spans several trials, on a cable in a namespace of its own."""

import json
import shlex
import sys

import pytest
from shell import ROOT, sh

CABLE = (
    "mount -t sysfs sysfs /sys && ip link add near up type veth peer name far && ip link set far up && "
    "ip address add 198.19.0.1/24 dev near && ip address add fd00::1/64 dev near nodad"
)
WATCH = """
import json, subprocess, sys
from ansible_collections.quiclab.testbed.plugins.module_utils.runner.link_events import LinkEvents
address, before, *trials = sys.argv[1:]
subprocess.run(before, shell=True, check=True)
events = LinkEvents("near", address)
for command in trials:
    subprocess.run(command, shell=True, check=True)
    print(json.dumps(sorted({what for _, what in events.since_last_asked(1500)})))
"""
OUTAGES = [
    ("198.19.0.1", "ip link set far down", "ip link set far up", "the link was down: near lost its carrier"),
    (
        "198.19.0.1",
        "ip address delete 198.19.0.1/24 dev near",
        "ip address add 198.19.0.1/24 dev near",
        "near lost the address 198.19.0.1",
    ),
    (
        "fd00::1",
        "ip address delete fd00::1/64 dev near",
        "ip address add fd00::1/64 dev near nodad",
        "near lost the address fd00::1",
    ),
]


def seen(address, before, *trials):
    """Return what is seen after each trial's command."""
    watching = shlex.join([sys.executable, "-c", WATCH, address, before, *trials])
    inside = shlex.quote(f"{CABLE} && PYTHONPATH={shlex.quote(str(ROOT))}/.collections {watching}")
    return list(map(json.loads, sh(f"unshare --net --mount sh -c {inside}").succeeded().text.splitlines()))


@pytest.mark.parametrize(("address", "begin", "end", "what"), OUTAGES, ids=["carrier", "IPv4", "IPv6"])
def test_an_outage_is_seen_in_every_trial_that_it_reaches_into(address, begin, end, what):
    assert seen(address, "true", "true", begin, "true", end, "true") == [[], [what], [what], [what], []]
    assert seen(address, begin, end, "true") == [[what], []]
