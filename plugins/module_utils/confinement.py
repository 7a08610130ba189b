"""The firewall that keeps a browser from all but its trial's server and loopback. See docs/browser-hosts.md.

Browsers run as a user that the host does not otherwise have, and the rules apply to that user's sockets alone. The
rules also give a browser's connection the port by which captures and the injector know it, since a browser cannot be
told from which port to connect. They do so without connection tracking, which would slow every packet of the host.
"""

from __future__ import annotations

import contextlib
import json
import pwd
from dataclasses import dataclass
from pathlib import Path

from . import host
from .model.files import write_json

_TABLE = "inet quiclab_browser"
_REMOVAL = f"table {_TABLE}\ndelete table {_TABLE}\n"
_STATE = "confinement.json"
# Debian gives none of these numbers to an account, and systemd's dynamic users end below them.
_FREE_USERS = range(65520, 65534)
_RESOLVER_PORTS = "53, 853"


@dataclass(frozen=True)
class Admission:
    """The one connection that may leave the host."""

    transport: str
    server_port: int
    client_port: int | None
    """On the wire the connection has this port in place of the one that the kernel chose."""


class Confinement:
    def __init__(self, server_address: str) -> None:
        self.user = _unused_user()
        self._family, self._server = ("ip6" if ":" in server_address else "ip"), server_address

    def admit(self, admission: Admission | None) -> None:
        """Put all rules in place in one step. Without an admission, the browsers reach only loopback."""
        state = host.VOLATILE / _STATE
        had_rules = state.exists()
        write_json(state, {"user": self.user})
        try:
            host.run("nft", "--file=-", stdin=_REMOVAL + self._rules(admission))
        except host.HostError as error:
            # There is nothing to remove then, and a host on which nft does not work could never be restored.
            if not had_rules:
                state.unlink()
            raise host.HostError(f"No browser runs without its firewall, which needs nftables: {error}") from None

    def admitted_port(self) -> int | None:
        """Return the port that the kernel chose for the admitted connection, once there has been one."""
        return next(iter(_members("admitted")), None)

    def withheld_connections(self) -> int:
        """Return how many further connections to the server were tried since the admission."""
        return len(_members("withheld"))

    def _rules(self, admission: Admission | None) -> str:
        to_server = f"{self._family} daddr {self._server}"
        admitting = further_chains = ""
        if admission:
            admitting = self._admitting(admission)
            if admission.transport == "tcp":
                further_chains += self._watching_the_end(admission)
            if admission.client_port:
                further_chains += self._renumbering(admission)
        # Whoever can connect to a driver can run programs with it, so it answers only root and the browsers. Another
        # user may call from the address and port of an earlier caller, and so takes that caller out of the set.
        calling = 'oifname "lo" tcp flags & (syn | ack) == syn'
        call, answer = "ip saddr . tcp sport . tcp dport", "ip daddr . tcp dport . tcp sport"
        return f"""table {_TABLE} {{
            set admitted {{ type inet_service; flags dynamic; size 1; }}
            set withheld {{ type inet_service; flags dynamic; size 65536; }}
            set ended {{ type inet_service; flags dynamic; size 1; }}
            set callers {{ type ipv4_addr . inet_service . inet_service; flags dynamic; size 65536; }}
            chain browser {{
                {admitting}
                tcp flags & (syn | ack) == (syn | ack) {answer} @callers accept
                tcp flags & (syn | ack) == (syn | ack) drop
                ip daddr 127.0.0.0/8 tcp dport != {{ {_RESOLVER_PORTS} }} accept
                ip6 daddr ::1 tcp dport != {{ {_RESOLVER_PORTS} }} accept
                {to_server} meta l4proto tcp reject with tcp reset
                drop
            }}
            chain output {{
                type filter hook output priority raw;
                {calling} meta skuid {{ 0, {self.user} }} add @callers {{ {call} }}
                {calling} meta skuid != {{ 0, {self.user} }} delete @callers {{ {call} }}
                meta skuid {self.user} jump browser
            }}
            {further_chains}
        }}
        """

    def _admitting(self, admission: Admission) -> str:
        """Return the rules that let the first connection pass, and drop any further one while the first lasts.

        A refusal would fail the requests that can still use the first connection. Once that has ended, the later rules
        do refuse, so that a browser that tries again after a failure gives up at once.
        """
        source, destination = f"{admission.transport} sport", f"{admission.transport} dport"
        to_port = f"{self._family} daddr {self._server} {destination} {admission.server_port}"
        return f"""
            {to_port} add @admitted {{ {source} }} accept
            {to_port} add @withheld {{ {source} }} {destination} != @ended drop"""

    def _watching_the_end(self, admission: Admission) -> str:
        family, server, port = self._family, self._server, admission.server_port
        ends = "tcp flags & (fin | rst) != 0"
        return f"""
            chain closed_here {{
                type filter hook output priority filter;
                {family} daddr {server} tcp dport {port} tcp sport @admitted {ends} add @ended {{ tcp dport }}
            }}
            chain closed_there {{
                type filter hook input priority raw;
                {family} saddr {server} tcp sport {port} tcp dport @admitted {ends} add @ended {{ tcp sport }}
            }}"""

    def _renumbering(self, admission: Admission) -> str:
        """The port changes last on the way out and first on the way in, so a site's own firewall sees only one."""
        source, destination = f"{admission.transport} sport", f"{admission.transport} dport"
        leaving = f"{self._family} daddr {self._server} {destination} {admission.server_port} {source} @admitted"
        arriving = f"{self._family} saddr {self._server} {source} {admission.server_port}"
        return f"""
            map chosen {{ type inet_service : inet_service; flags dynamic; size 1; }}
            chain leaving {{
                type filter hook postrouting priority 400;
                {leaving} add @chosen {{ {destination} : {source} }} {source} set {admission.client_port}
            }}
            chain arriving {{
                type filter hook prerouting priority -350;
                {arriving} {destination} {admission.client_port} {destination} set {source} map @chosen
            }}"""


def remove() -> bool:
    """Remove the rules, and return whether there were any. The caller has ended the browsers."""
    state = host.VOLATILE / _STATE
    if not state.exists():
        return False
    host.run("nft", "--file=-", stdin=_REMOVAL)
    state.unlink()
    return True


def _members(name: str) -> list[int]:
    listed = json.loads(host.run("nft", "--json", "list", "set", *_TABLE.split(), name))["nftables"]
    return [port for entry in listed for port in entry.get("set", {}).get("elem", [])]


def _unused_user() -> int:
    """Return a user's number that no account and no process has, so that nothing else of the host is confined."""
    taken = set()
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            taken.add(process.stat().st_uid)
    for user in _FREE_USERS:
        try:
            pwd.getpwuid(user)
        except KeyError:
            if user not in taken:
                return user
    raise host.HostError(
        f"A browser needs a user of its own, and the numbers {_FREE_USERS[0]} to {_FREE_USERS[-1]} are all in use. "
        "Free one of them."
    )
