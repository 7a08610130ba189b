"""The route to the peer: its initial congestion window, and a slow or lossy link.

One host emulates both directions, so that a capture on the other sees what its endpoint sees:

    the host's stack - quiclab0 = splitter = quiclab1 - quiclab2 = delay link = quiclab3 - the test interface - the peer

The splitter is a veth pair that cuts a batch into packets, which the delay link would otherwise delay and lose as one.
The delay link is a veth pair with netem on each end, or else two taps with the relay between them and nftables dropping
what arrives. Only packets to and from the peer's address take this route, and the test interface's own queue is left
alone.

The server emulates, unless its host must keep its settings. The client then emulates, and captures at quiclab0. The
server's offloads stay on, and a virtual link delivers its batches whole, so what arrives first passes a second
splitter, the veth pair of quiclab4 and quiclab5. A capture on a direct link needs the splitters alone.
"""

from __future__ import annotations

import json
import math
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from . import host
from .host import HostError, run
from .model import codec
from .model.files import write_json
from .model.impairments import IMPAIRMENTS
from .model.links import Link

DEVICES = tuple(f"quiclab{number}" for number in range(6))
ENTRY, _ENTRY_PEER, _INNER, _OUTER, _SPLITTER, _SPLITTER_PEER = DEVICES
_STATE = host.VOLATILE / "link.json"
# With saved metrics, TCP would begin each trial with what it learned in the one before.
_NO_METRICS = Path("/proc/sys/net/ipv4/tcp_no_metrics_save")
_LEAST_QUEUE = 128
_FASTEST_BPS = 10e9
LONGEST_PROBE_SECONDS = 80
# Where this many losses are expected, chance cannot explain a probe that loses none.
_EXPECTED_LOSSES = 20
# This is the size of a probe with the headers of Ethernet, IPv6 and UDP.
_PROBE_BITS = 70 * 8


def has_netem() -> bool:
    try:
        run("unshare", "--net", "tc", "qdisc", "add", "dev", "lo", "root", "netem")
    except HostError:
        return False
    return True


def capacity(link: Link, mtu: int) -> tuple[int, int]:
    """Return how many full packets are on the way in one direction, and how many may queue: a round trip's worth."""
    round_trip = (link.rate_bps or _FASTEST_BPS) / 8 / mtu * (link.rtt_ms or 0) / 1000
    return math.ceil(round_trip / 2), max(math.ceil(round_trip), _LEAST_QUEUE) if link.rate_bps else 1 << 16


class LossProbe(NamedTuple):
    """The packets that show a link's loss. They go in rounds, each of which a receive buffer holds."""

    gap: float
    packets: int
    rounds: int
    seconds: float

    @classmethod
    def of(cls, link: Link, mtu: int) -> LossProbe:
        delay = (link.rtt_ms or 0) / 2000
        # netem's queue counts packets, however small they are.
        gap = max(1e-4, 1.2 * _PROBE_BITS / (link.rate_bps or math.inf), 1.5 * delay / sum(capacity(link, mtu)))
        total = max(min(round(1 / gap), 5000), 1000, _EXPECTED_LOSSES / link.loss) if link.loss else 200
        rounds = math.ceil(total / 20_000)
        return cls(gap, math.ceil(total / rounds), rounds, total * gap + rounds * delay)


def current() -> Any:
    """Return the request that is in effect, with its `run` if it has one."""
    return host.read_json(_STATE)


def read() -> dict[str, Any]:
    """Return the back end and the window, as the kernel has them."""
    found: dict[str, Any] = {"link": "direct", "initcwnd": "default"}
    if state := current():
        route = json.loads(run("ip", "-json", "route", "get", state["peer"]))[0]
        found["initcwnd"] = route.get("metrics", [{}])[0].get("initcwnd", "default")
        # A tap has a carrier for as long as the relay lives.
        if route["dev"] == ENTRY and host.read_text(Path("/sys/class/net", _INNER, "carrier")) == "1":
            found["link"] = "netem" if "netem" in run("tc", "qdisc", "show", "dev", _INNER) else "relay"
    return found


def _has_devices(request: Mapping[str, Any]) -> bool:
    return bool(request["emulates"] and (request["link"] or request.get("splits")))


def capture_device(interface: str) -> str:
    """Return the device on which the packets are as this host's endpoint sends and gets them."""
    state = current()
    return ENTRY if state and _has_devices(state) else interface


def mac_addresses(interface: str) -> dict[str, str]:
    """Return the MAC addresses of the test interface and of the emulating devices, which must all be the same."""
    found = {device: host.read_text(host.SYS / "class/net" / device / "address") for device in (interface, *DEVICES)}
    return {device: mac for device, mac in found.items() if mac}


def apply(request: Mapping[str, Any]) -> None:
    """`request` has `interface`, `address`, `peer`, `link`, `emulates`, `splits`, `initcwnd`, `relay` and `run`."""
    remove()
    interface, peer, link = request["interface"], request["peer"], request["link"]
    emulates = _has_devices(request)
    if _is_routed(peer):
        raise HostError(f"link: this host has a route of its own for {peer}, which quiclab would have to replace.")
    write_json(_STATE, {**request, "no_metrics": _NO_METRICS.read_text()})
    try:
        if link:
            _NO_METRICS.write_text("1")
            if any(line.split()[0] == peer for line in run("ip", "tcp_metrics", "show").splitlines()):
                run("ip", "tcp_metrics", "delete", peer)
        if emulates:
            _add_devices(interface, peer, link and codec.load(Link, link), request["splits"], request["relay"])
        window = ["initcwnd", str(request["initcwnd"])] if request["initcwnd"] else []
        run("ip", "route", "add", peer, "dev", ENTRY if emulates else interface, "src", request["address"], *window)
    except (HostError, OSError):
        remove()
        raise


def remove() -> bool:
    """Return whether there was anything to remove. Each step looks first, since `apply` may have been cut off."""
    if not (state := current()):
        return False
    if _is_routed(state["peer"]):
        run("ip", "route", "delete", state["peer"])
    if _has_devices(state):
        run("nft", "--file=-", stdin="table netdev quiclab\ndelete table netdev quiclab\n")
        for device in DEVICES:
            if Path("/sys/class/net", device).exists():
                run("ip", "link", "delete", device)
    _NO_METRICS.write_text(state["no_metrics"])
    _STATE.unlink()
    return True


def _is_routed(peer: str) -> bool:
    return bool(run("ip", "-6" if ":" in peer else "-4", "route", "show", peer).strip())


def _add_splitting_pair(device: str, other_end: str) -> None:
    run("ip", "link", "add", device, "type", "veth", "peer", "name", other_end)
    # Its checksum offload stays, without which Linux before 6.11 refuses a batch of datagrams.
    run("ethtool", "--features", device, "tso", "off", "tx-udp-segmentation", "off")


def _add_delay_link(link: Link, mtu: int, netem: bool) -> None:
    if not netem:
        for device in (_INNER, _OUTER):
            run("ip", "tuntap", "add", device, "mode", "tap")
        return
    run("ip", "link", "add", _INNER, "type", "veth", "peer", "name", _OUTER)
    words = [word for impairment in IMPAIRMENTS for word in impairment.netem_words(link.amount(impairment))]
    for device in (_INNER, _OUTER):
        run("tc", "qdisc", "add", "dev", device, "root", "netem", "limit", str(sum(capacity(link, mtu))), *words)


def _next_hop_mac(interface: str, peer: str) -> str:
    run("ping", "-nq", "-c1", "-w5", "-I", interface, peer)
    next_hop = json.loads(run("ip", "-json", "route", "get", peer, "oif", interface))[0].get("gateway", peer)
    return str(json.loads(run("ip", "-json", "neighbour", "show", next_hop, "dev", interface))[0]["lladdr"])


def _add_devices(interface: str, peer: str, link: Link | None, splits: bool, relay: str) -> None:
    mac, mtu = (Path("/sys/class/net", interface, name).read_text().strip() for name in ("address", "mtu"))
    peer_mac, netem = _next_hop_mac(interface, peer), has_netem()

    _add_splitting_pair(ENTRY, _ENTRY_PEER)
    if splits:
        _add_splitting_pair(_SPLITTER, _SPLITTER_PEER)
    if link:
        _add_delay_link(link, int(mtu), netem)
    # udev gives a new link a MAC address of its own, and would overwrite one that is set before it is done.
    if (host.RUN / "udev/control").exists():
        run("udevadm", "settle", "--timeout=30")
    for device in (device for device in DEVICES if Path("/sys/class/net", device).exists()):
        if Path("/proc/net/if_inet6").exists():
            run("ip", "link", "set", device, "addrgenmode", "none")
        run("ip", "link", "set", device, "address", mac, "mtu", mtu, "txqueuelen", "20000", "up")
    if link and not netem:
        arguments = [word for impairment in IMPAIRMENTS for word in impairment.relay_arguments(link.amount(impairment))]
        queued_bytes = capacity(link, int(mtu))[1] * int(mtu)
        _start_relay([relay, _INNER, _OUTER, *arguments, str(queued_bytes)])
    run("ip", "neighbour", "add", peer, "lladdr", peer_mac, "dev", ENTRY)
    run("nft", "--file=-", stdin=_forwarding_rules(interface, peer, link, splits, netem))
    if changed := [device for device, found in mac_addresses(interface).items() if found != mac]:
        raise HostError(f"link: the MAC address of {changed[0]} was changed. Give udev MACAddressPolicy=none for it.")


def _forwarding_rules(interface: str, peer: str, link: Link | None, splits: bool, netem: bool) -> str:
    """Return the nftables table that joins the devices."""
    inwards = _OUTER if link else _ENTRY_PEER
    chains = {
        interface: f"icmpv6 type {{ nd-neighbor-solicit, nd-neighbor-advert }} accept; "
        f'{"ip6" if ":" in peer else "ip"} saddr {peer} fwd to "{_SPLITTER if splits else inwards}";',
        _ENTRY_PEER: f'fwd to "{_INNER if link else interface}";',
    }
    if splits:
        chains[_SPLITTER_PEER] = f'fwd to "{inwards}";'
    if link:
        impairing = ""
        if not netem:
            impairing = "".join(impairment.relay_rule(link.amount(impairment)) for impairment in IMPAIRMENTS)
        chains |= {_INNER: f'{impairing} fwd to "{_ENTRY_PEER}";', _OUTER: f'{impairing} fwd to "{interface}";'}
    text = "".join(
        f'chain at{number} {{ type filter hook ingress device "{device}" priority 0; {rules} }}\n'
        for number, (device, rules) in enumerate(chains.items())
    )
    return f"table netdev quiclab {{\n{text}}}\n"


def _start_relay(argv: list[str]) -> None:
    relay = subprocess.Popen(
        argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
    )
    if not relay.stdout:
        raise AssertionError("relay.stdout is missing")
    if (said := relay.stdout.readline()) != b"ready\n":
        raise HostError(f"link: this kernel has no netem, and the relay did not start: {said.decode().strip()}")
