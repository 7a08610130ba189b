"""A browser reaches nothing but its trial's server and loopback. Every address here is one of the lab's own."""

import json

import pytest
from testbed import CLIENT, SERVER, until

CLIENTS_ADDRESS, SERVERS_ADDRESS = "198.19.0.1", "198.19.0.2"
RUNNER_PORT = 23999
BROWSERS = "run_pq.yml -e impl=chromium,firefox -e protocol=h2,h3 -e kem=x25519mlkem768 -e reference=none"
ONE_CELL_EACH = "run_pq.yml -e impl=chromium:quiche,firefox:boringssl -e kem=x25519mlkem768 -e reference=none"
PROCESSES = r"grep -l '^Uid:.655[23][0-9]' /proc/[0-9]*/status 2>/dev/null; true"

ATTEMPTS = r'''
import json, socket, subprocess, sys, tempfile, time
from pathlib import Path
from quiclab import confinement, memory
from quiclab.runner.browsers.process import confined

SERVER, OTHER, OTHER_V6 = %r, %r, %r
TRYING = """
import json, os, socket, sys
def attempt(kind, address, port):
    family, kind, __, __, place = socket.getaddrinfo(address, port, type=getattr(socket, kind))[0]
    with socket.socket(family, kind) as trying:
        if not address.startswith(("127.", "::1", "198.18.")):
            trying.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"test0")
        trying.settimeout(0.5)
        try:
            trying.connect(place)
            trying.send(b"?")
        except OSError:
            pass
for target in json.loads(sys.argv[1]):
    attempt(*target)
print(json.dumps([os.getuid(), os.listdir("/run")]))
"""
TARGETS = [
    *((kind, SERVER, 7001) for kind in ("SOCK_DGRAM", "SOCK_DGRAM", "SOCK_STREAM")),
    *((kind, address, 7002) for kind in ("SOCK_DGRAM", "SOCK_STREAM") for address in (SERVER, OTHER, OTHER_V6)),
    *((kind, address, 53) for kind in ("SOCK_DGRAM", "SOCK_STREAM") for address in ("127.0.0.53", "::1")),
    *(("SOCK_DGRAM", address, 7002) for address in ("224.0.0.251", "ff02::fb%%test0")),
    ("SOCK_STREAM", "127.0.0.1", 7002),
]

def sent(command):
    """Return the command's answer, and each flow that left through any interface."""
    tap = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(3))
    answer = subprocess.run(command, input=b"\n", stdout=subprocess.PIPE, check=True).stdout
    tap.setblocking(False)
    flows = {}
    while True:
        try:
            packet, (__, family, direction, *__) = tap.recvfrom(128)
        except BlockingIOError:
            return json.loads(answer), sorted(flows.values())
        if direction != socket.PACKET_OUTGOING or family not in (0x0800, 0x86DD):
            continue
        protocol, address, ports = (
            (packet[9], socket.inet_ntoa(packet[16:20]), packet[20:24]) if family == 0x0800
            else (packet[6], socket.inet_ntop(socket.AF_INET6, packet[24:40]), packet[40:44])
        )
        source, port = int.from_bytes(ports[:2], "big"), int.from_bytes(ports[2:], "big")
        if protocol in (6, 17) and port in (53, 7001, 7002):
            flows[protocol, address, ports] = [{6: "tcp", 17: "udp"}[protocol], address, port, source]

command = ["/usr/bin/python3", "-c", TRYING, json.dumps(TARGETS)]
firewall = confinement.Confinement(SERVER)
try:
    firewall.admit(confinement.Admission("udp", 7001, 24000))
    home = Path(tempfile.mkdtemp(dir=memory.scratch()))
    found = {"confined": sent(confined(command, firewall.user, home, {})), "withheld": firewall.withheld_connections()}
    found["root"] = sent(command)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serving = f"import socket, time; s = socket.create_server(('127.0.0.1', {port})); print(flush=True); input()"
    driver = subprocess.Popen(
        confined(["/usr/bin/python3", "-c", serving], firewall.user, home, {}),
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
    )
    driver.stdin.write(b"\n")
    driver.stdout.readline()
    # Each caller has the same port, which it frees at once with a reset.
    calling = ["/usr/bin/python3", "-c", f"""
import socket, struct
caller = socket.create_connection(('127.0.0.1', {port}), 2, ('127.0.0.1', 7003))
caller.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack('ii', 1, 0))
"""]
    said = [subprocess.run(calling, user=user, capture_output=True, text=True).stderr for user in (0, 65534)]
    found["callers"] = [text.splitlines()[-1:] for text in said]
    driver.communicate(b"\n")
finally:
    confinement.remove()
    memory.clear()
print(json.dumps(found))
'''


def address_of(lab, host, interface, family):
    return json.loads(lab.ssh(host, f"ip -json -{family} address show dev {interface}"))[0]["addr_info"][0]["local"]


@pytest.fixture(scope="module")
def provisioned(lab):
    """After this, a run installs nothing, so that no packet is one of apt's."""
    lab.run(f"{ONE_CELL_EACH} -e reps=1 -e warmup=false").succeeded()
    return lab


@pytest.fixture(scope="module")
def attempts(provisioned):
    others = address_of(provisioned, SERVER, "mgmt0", 4), address_of(provisioned, SERVER, "test0", 6) + "%test0"
    return json.loads(provisioned.python(CLIENT, ATTEMPTS % (SERVERS_ADDRESS, *others)))


def test_a_confined_process_that_tries_reaches_only_loopback_and_its_server_once(attempts):
    (user, seen_in_run), flows = attempts["confined"]
    assert (user >= 65520, seen_in_run) == (True, [])
    assert [flow[:3] for flow in flows] == [["tcp", "127.0.0.1", 7002], ["udp", SERVERS_ADDRESS, 7001]]
    assert (flows[1][3], attempts["withheld"]) == (24000, 1)


def test_the_same_attempts_of_another_user_all_leave(attempts):
    assert len(attempts["root"][1]) == 16


def test_a_driver_answers_root_and_no_other_user_even_from_the_port_that_root_had(attempts):
    assert attempts["callers"] == [[], ["TimeoutError: timed out"]]


def test_a_capture_on_every_interface_has_no_packet_of_a_browser_to_another_address(provisioned):
    lab = provisioned
    tcpdump = "setsid tcpdump -U -Z root -i any -s 128 -w /run/all.pcap not port 22 and not net 127.0.0.0/8"
    pid = lab.ssh(CLIENT, f"rm -f /run/all.log; {tcpdump} </dev/null >/dev/null 2>/run/all.log & echo $!").strip()
    try:
        until(lambda: "listening" in lab.ssh(CLIENT, "cat /run/all.log"), 60)
        outcome = lab.run(f"{BROWSERS} -e reps=2 -e measure_runner_port={RUNNER_PORT}").succeeded()
    finally:
        lab.ssh(CLIENT, f"kill {pid}; while test -e /proc/{pid}/fd/0; do sleep 0.1; done")
    assert list(outcome.trials.status) == ["ok"] * 8
    assert "\n0 packets dropped by kernel" in lab.ssh(CLIENT, "cat /run/all.log")

    def packets(wanted):
        return lab.ssh(CLIENT, f"tcpdump -n -r /run/all.pcap '{wanted}'").splitlines()

    of_trials = f"host {CLIENTS_ADDRESS} and host {SERVERS_ADDRESS} and portrange 24000-24007"
    # The kernel finds its neighbours and routers, and the playbook pings the server.
    of_the_host = f"arp or (icmp6 and ip6[40] >= 133 and ip6[40] <= 136) or (icmp and host {SERVERS_ADDRESS})"
    assert len(packets(f"tcp and {of_trials}")) > 40
    assert len(packets(f"udp and {of_trials}")) > 40
    assert packets(f"not ({of_trials}) and not ({of_the_host}) and not host ::1 and not tcp port {RUNNER_PORT}") == []
    assert_nothing_is_left(lab)


def test_a_browser_stays_confined_when_its_runner_is_killed_and_goes_with_the_hold(provisioned):
    lab = provisioned
    process, __ = lab.start(f"{ONE_CELL_EACH} -e reps=200")
    try:
        until(lambda: len(lab.ssh(CLIENT, PROCESSES).split()) > 3, 600)
        listed = "for pid in $(ls /run/quiclab/processes); do grep -q ^python /proc/$pid/comm && kill -KILL $pid; done"
        rules, __, browsers = lab.ssh(CLIENT, f"{listed}; nft list ruleset; echo ===; {PROCESSES}").partition("===")
        assert "skuid" in rules
        assert browsers.split()
        assert process.wait(600) != 0
    finally:
        process.kill()
        process.communicate()
        lab.play("playbooks/restore.yml -e tuning_evict=true").succeeded()
    assert_nothing_is_left(lab)


def assert_nothing_is_left(lab):
    assert (
        lab.ssh(CLIENT, f"{PROCESSES}; nft list ruleset; find /dev/shm /tmp /var/tmp /run -uid +65519 -uid -65534")
        == ""
    )
