"""What the runner sees of changes to its link, on a veth pair in a namespace of its own."""

import json
import shlex
import sys

import pytest
from shell import ROOT, sh

VETH_PAIR = (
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
# The controller needs no ethtool, so this makes the calls of `ethtool -K near gro on` and `off`.
GRO_ON_AND_OFF = """
import array, fcntl, socket, struct
SIOCETHTOOL, ETHTOOL_SGRO = 0x8946, 0x2C
for is_on in (1, 0):
    command = array.array("I", [ETHTOOL_SGRO, is_on])
    fcntl.ioctl(socket.socket(), SIOCETHTOOL, struct.pack("16sP16x", b"near", command.buffer_info()[0]))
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
    inside = shlex.quote(f"{VETH_PAIR} && PYTHONPATH={shlex.quote(str(ROOT))}/.collections {watching}")
    return list(map(json.loads, sh(f"unshare --net --mount sh -c {inside}").succeeded().text.splitlines()))


@pytest.mark.parametrize(("address", "begin", "end", "what"), OUTAGES, ids=["carrier", "IPv4", "IPv6"])
def test_an_outage_is_seen_in_every_trial_that_it_reaches_into(address, begin, end, what):
    assert seen(address, "true", "true", begin, "true", end, "true") == [[], [what], [what], [what], []]
    assert seen(address, begin, end, "true") == [[what], []]


@pytest.mark.parametrize(
    ("change", "what"),
    [
        (shlex.join([sys.executable, "-c", GRO_ON_AND_OFF]), "the offloads of near were changed"),
        ("ip link set near mtu 2000 && ip link set near mtu 1500", "mtu was 2000, not 1500"),
    ],
    ids=["offload", "MTU"],
)
def test_a_change_that_is_undone_within_a_trial_is_seen_in_that_trial(change, what):
    assert seen("198.19.0.1", "true", "true", change, "true") == [[], [what], []]
