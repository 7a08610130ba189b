"""A service's CPU time against the kernel's own account, which is that of a cgroup that has all of its processes."""

import json

import pytest
from testbed import SERVER

INSIDE = "chroot /srv/trixie"
GROUP = "/run/cgroups/quiclab-test-service"
TLS = "ssl_certificate /etc/ssl/www.crt; ssl_certificate_key /etc/ssl/www.key; root /var/www/html; access_log off;"
NGINX = f"pid /run/measured.pid; worker_processes 2; events {{}} http {{ server {{ listen PORT ssl; {TLS} }} }}"
APACHE = """
LoadModule mpm_prefork_module /usr/lib/apache2/modules/mod_mpm_prefork.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
LoadModule ssl_module /usr/lib/apache2/modules/mod_ssl.so
ServerName www.test
Listen 7443
User www-data
Group www-data
PidFile /run/measured.pid
DefaultRuntimeDir /run
ErrorLog /dev/null
DocumentRoot /var/www/html
MaxConnectionsPerChild 300
SSLEngine on
SSLCertificateFile /etc/ssl/www.crt
SSLCertificateKeyFile /etc/ssl/www.key
"""
CONTAINER = f"""
ip netns add box; ip link add box0 type veth peer name eth0 netns box
ip address add 198.18.200.1/24 dev box0; ip link set box0 up; echo 1 >/proc/sys/net/ipv4/ip_forward
ip -n box address add 198.18.200.2/24 dev eth0; ip -n box link set eth0 up; ip -n box route add default via 198.18.200.1
{INSIDE} nft 'table ip box {{ chain published {{ type nat hook prerouting priority -100; }}; }}'
{INSIDE} nft add rule ip box published tcp dport 7443 dnat to 198.18.200.2:443
"""
# It reloads once the load's packets have been arriving for a second and a half, which is inside the window.
RELOAD = """
count=/sys/class/net/test0/statistics/rx_packets; first=$(cat $count)
for _ in $(seq 600); do [ $(cat $count) -gt $((first + 200)) ] && break; sleep 0.05; done
sleep 1.5; kill -HUP $(cat /srv/trixie/run/measured.pid)
"""


def with_cgroups(command):
    """The mount is the command's alone, so quiclab cannot read the account that it is held against."""
    return f"unshare --mount sh -ec 'mkdir -p /run/cgroups; mount -t cgroup2 none /run/cgroups; {command}'"


@pytest.fixture
def start(lab):
    def start_in_the_group(configuration, command):
        lab.ssh(SERVER, "cat >/srv/trixie/run/measured.conf", configuration)
        enter = f"mkdir -p {GROUP}; echo $$ >{GROUP}/cgroup.procs"
        lab.ssh(SERVER, with_cgroups(f"{enter}; setsid {command} </dev/null >/dev/null 2>&1"))

    yield start_in_the_group
    empty = f"while grep -q . {GROUP}/cgroup.procs; do sleep 0.1; done; rmdir {GROUP}"
    lab.ssh(SERVER, f"kill $(cat /srv/trixie/run/measured.pid); {with_cgroups(empty)}")


def measure(lab, meanwhile="true"):
    """Return the trial's row, its raw record, and the seconds by which the cgroup's account rose."""
    note = with_cgroups(f"head -1 {GROUP}/cpu.stat >>/run/used")
    lab.ssh(SERVER, "rm -f /run/used; cat >/run/meanwhile", meanwhile)
    hooks = {
        "measure_before_trial": f"{note}; setsid sh /run/meanwhile </dev/null >/dev/null 2>&1 &",
        "measure_after_trial": note,
    }
    path = lab.scratch() / "hooks.json"
    path.write_text(
        json.dumps({name: ["sh", "-c", f"[ $ROLE = client ] && exit; {hook}"] for name, hook in hooks.items()})
    )
    asked = f"-e service=https://www.test:7443/small -e service_ca={lab.ca} -e impl=boringssl -e connections=8"
    run = lab.run(f"run_load.yml {asked} -e reps=1 -e min_ok=0% -e @{path}")
    before, after = (int(line.split()[1]) / 1e6 for line in lab.ssh(SERVER, "cat /run/used").splitlines())
    return run.trials.iloc[0], run.records[0], after - before


def assert_agrees(trial, record, kernel_s):
    usage = record["server"]["usage"]
    in_window = trial.server_cpu_ms_per_handshake / (kernel_s * 1000 / record["client"]["report"]["all_responses"])
    print(
        f"of the kernel's account: {(usage['user_s'] + usage['system_s']) / kernel_s:.3f}, a handshake {in_window:.3f}"
    )
    assert trial.status == "ok", trial.reason
    assert usage["user_s"] + usage["system_s"] == pytest.approx(kernel_s, rel=0.1)
    assert trial.server_cpu_ms_per_handshake > 0.02


def test_nginx_across_a_reload(lab, start):
    start(NGINX.replace("PORT", "7443"), f"{INSIDE} nginx -c /run/measured.conf")
    workers = "cat /proc/$(cat /srv/trixie/run/measured.pid)/task/*/children"
    before = lab.ssh(SERVER, workers).split()
    assert_agrees(*measure(lab, RELOAD))
    assert set(lab.ssh(SERVER, workers).split()).isdisjoint(before)


def test_apaches_prefork(lab, start):
    start(APACHE, f"{INSIDE} apache2 -f /run/measured.conf")
    assert_agrees(*measure(lab))


def test_nginx_behind_dnat(lab, start):
    lab.ssh(SERVER, "sh -e", CONTAINER)
    try:
        start(NGINX.replace("PORT", "443"), f"nsenter --net=/run/netns/box {INSIDE} nginx -c /run/measured.conf")
        assert_agrees(*measure(lab))
    finally:
        lab.ssh(SERVER, f"{INSIDE} nft delete table ip box; ip link delete box0; ip netns delete box")


def test_a_cgroup_of_its_own_accounts_for_a_server_that_discards_its_children(lab, start):
    serve = """
import os, signal, socket, ssl
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/srv/trixie/etc/ssl/www.pem")
listener = socket.create_server(("", 7443))
if os.fork():
    os._exit(0)
open("/srv/trixie/run/measured.pid", "w").write(str(os.getpid()))
while True:
    with listener.accept()[0] as connection:
        if not os.fork():
            try:
                secure = context.wrap_socket(connection, server_side=True)
                secure.recv(9999)
                secure.sendall(b"HTTP/1.1 200 OK\\r\\nContent-Length: 1\\r\\n\\r\\n.")
            finally:
                os._exit(0)
"""
    start(serve, "python3 /srv/trixie/run/measured.conf")
    assert "ignores SIGCHLD" in measure(lab)[0].why_no_server_cpu
    lab.ssh(SERVER, "mkdir -p /run/seen; mount -t cgroup2 none /run/seen")
    try:
        assert_agrees(*measure(lab))
    finally:
        lab.ssh(SERVER, "umount /run/seen")
