"""`quiclab-analyze pcap`, through the real tshark."""

import csv
import io
import subprocess
from pathlib import Path

import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.evidence.capture import copies, names, tshark

KNOWN = {
    "illustrated-quic": {"protocol": "quic", "group": "x25519", "ch_to_sh_ms": "54.534", "ch_to_finished_ms": "70.34"},
    "illustrated-tls13": {"protocol": "tls", "group": "x25519", "ch_to_sh_ms": "56.903", "ch_to_finished_ms": "61.362"},
    "handshake": {
        "group": "x25519",
        "group_id": "29",
        "ch_to_sh_ms": "4.574",
        "ch_to_finished_ms": "",
        "retry": "false",
        "quic_version": "1",
    },
    "retry": {"retry": "true", "hello_retry": "false", "ch_to_sh_ms": "69.905"},
    "hrr": {"hello_retry": "true", "offered_group_id": "21", "group_id": "23", "group": "p256", "retry": ""},
    "grease": {"offered_group_id": "29", "group": "x25519"},
    "late-flight": {"amplification_stall": "false", "round_trips": "1", "server_bytes": "6783"},
    "mldsa": {"group_id": "4588", "sig": "mldsa65", "sig_id": "2309", "resumed": "false", "tls_version": "1.3"},
    "secp256r1mlkem768": {"group_id": "4587", "group": "secp256r1mlkem768", "ch_to_sh_ms": "22.79"},
}
CONNECTIONS = {"grease": 2, "late-flight": 2, "mldsa": 2}
# Conversations between aioquic's ends and between those of Python's ssl, with a millisecond for each packet.
OWN = {
    "version_negotiation": [{"round_trips": "2", "client_packets": "5", "retransmissions": "0", "cipher": "aes256"}],
    "unknown_version": [{"round_trips": "1", "client_packets": "3", "group": "x25519mlkem768"}],
    "one_socket": [{"cipher": name, "client_packets": "3", "server_packets": "2"} for name in ("aes128", "aes256")],
    "tls12": [
        {"round_trips": "2", "group": "p384", "resumed": "false", "early_data": "false", "tls_version": "1.2"},
        {"round_trips": "1", "group": "", "resumed": "true", "early_data": "false", "tls_version": "1.2"},
    ],
}


@pytest.fixture
def pcap(capsys):
    def call(*arguments):
        code = main(["pcap", *map(str, arguments)])
        output = capsys.readouterr()
        return code, list(csv.DictReader(io.StringIO(output.out))), output.err

    return call


@pytest.fixture
def own(stored_run):
    return stored_run("handshake") / "raw/lab-client/slice-0000"


@pytest.mark.captures
@pytest.mark.parametrize("name", KNOWN)
def test_public_captures_give_their_known_answers(captures, pcap, name):
    (capture,), keylog = captures.glob(f"{name}.pcap*"), captures / f"{name}.keylog"
    code, rows, _ = pcap(capture, *(["--keylog", keylog] if keylog.exists() else []))
    assert (code, len(rows)) == (0, CONNECTIONS.get(name, 1))
    for row in rows if name == "grease" else rows[:1]:
        assert {key: row[key] for key in KNOWN[name]} == KNOWN[name]


@pytest.mark.parametrize(
    ("kind", "code_point", "name"),
    [
        ("kem", 0x11ED, "secp384r1mlkem1024"),
        ("kem", 0x001E, "x448"),
        ("kem", 0x0101, "ffdhe3072"),
        ("kem", 0x6399, "X25519Kyber768Draft00"),
        ("kem", 0x7777, "30583"),
        ("cipher", 0xC030, "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"),
        ("sig", 0x0804, "rsa_pss_rsae_sha256"),
        ("sig", 0x0808, "ed448"),
        ("sig", 0x0912, "slhdsasha2128f"),
    ],
)
def test_a_code_point_has_the_catalogues_name_or_ianas(kind, code_point, name):
    assert names.CodePointNames().of(kind, code_point) == name


@pytest.mark.parametrize("name", OWN)
def test_each_connection_is_found_with_its_round_trips(pcap, name):
    capture = Path(__file__).with_name("captures") / f"{name}.pcap"
    _, rows, _ = pcap(capture, "--keylog", capture.with_suffix(".keylog"))
    assert [{key: row[key] for key in OWN[name][0]} for row in rows] == OWN[name]


@pytest.mark.parametrize("known", [[0], [1, 2, 5, 7], range(8)], ids=["one", "half", "all"])
def test_tshark_reads_a_crowded_socket_three_times_whatever_the_key_log_lacks(pcap, tmp_path, monkeypatch, known):
    """Eight connections of aioquic's, four at a time."""
    capture = Path(__file__).with_name("captures") / "eight_on_one_socket.pcap"
    secrets = capture.with_suffix(".keylog").read_text().splitlines(keepends=True)
    randoms = list(dict.fromkeys(line.split()[1] for line in secrets))
    (tmp_path / "keys").write_text("".join(line for line in secrets if randoms.index(line.split()[1]) in known))
    passes, lines = [], tshark._lines
    monkeypatch.setattr(tshark, "_lines", lambda *arguments: passes.append(1) or lines(*arguments))
    _, rows, _ = pcap(capture, "--keylog", tmp_path / "keys")
    times = ["16", "15", "14", "13"] * 2
    assert [row["ch_to_finished_ms"] for row in rows] == [times[n] if n in known else "" for n in range(8)]
    assert {(row["client_address"], row["server_port"]) for row in rows} == {("192.0.2.1", "4433")}
    assert len(passes) == 3


def test_any_number_of_frames_can_be_left_out(tmp_path):
    """A filter with all of these numbers would not fit into a command."""
    capture = Path(__file__).with_name("captures") / "eight_on_one_socket.pcap"
    copy = copies.without(capture, set(range(2, 200_000, 2)), tmp_path / "copy")
    assert [packet.time_ns for packet in tshark.read(copy)] == [packet.time_ns for packet in tshark.read(capture)][::2]


@pytest.mark.captures
def test_a_key_log_of_another_capture_is_pointed_out(captures, pcap):
    code, (row,), error = pcap(captures / "illustrated-tls13.pcap", "--keylog", captures / "illustrated-quic.keylog")
    assert (code, row["ch_to_sh_ms"], row["ch_to_finished_ms"]) == (0, "56.903", "")
    assert "belong to this capture?" in error


def test_pcapng_gives_the_same_rows_as_pcap(own, pcap):
    subprocess.run(["editcap", "-F", "pcapng", own / "capture.pcap", own / "a b.pcapng"], check=True)
    first, second = (pcap(own / name, "--keylog", own / "keys.log") for name in ("capture.pcap", "a b.pcapng"))
    assert first == second
    assert len(first[1]) == len((own / "trials.jsonl").read_text().splitlines())
    assert all(row["ch_to_finished_ms"] for row in first[1])


def test_ipv6_on_a_port_of_another_protocol_is_read(own, pcap):
    fields = ["tshark", "-r", own / "capture.pcap", "-c", "1", "-T", "fields", "-e", "udp.payload"]
    hello = bytes.fromhex(subprocess.run(fields, check=True, capture_output=True, text=True).stdout)
    rewrap = ["text2pcap", "-6", "2001:db8::1,2001:db8::2", "-u", "50000,53", "-", own / "six.pcap"]
    subprocess.run(rewrap, input=f"0000 {hello.hex(' ')}\n", check=True, capture_output=True, text=True)
    _, (row,), _ = pcap(own / "six.pcap")
    assert (row["protocol"], row["server_address"], row["server_port"], row["group"]) == (
        "quic",
        "2001:db8::2",
        "53",
        "",
    )


def test_a_cut_off_file_gives_the_rows_before_the_cut_and_an_error(own, pcap):
    path = own / "capture.pcap"
    path.write_bytes(path.read_bytes()[:30_001])
    code, rows, error = pcap(path)
    assert code == 2
    assert rows[0]["ch_to_sh_ms"]
    assert "is cut off" in error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trials.jsonl"], "is not a capture"),
        (["keys.log"], "is not a capture"),
        (["empty"], "is empty"),
        (["absent"], "does not exist"),
        (["."], "is not a file"),
        (["capture.pcap", "--keylog", "absent"], "does not exist"),
        (["capture.pcap", "--keylog", "capture.json"], "holds no TLS secret"),
    ],
)
def test_a_wrong_file_gets_a_clear_message(own, pcap, monkeypatch, arguments, message):
    monkeypatch.chdir(own)
    (own / "empty").touch()
    code, rows, error = pcap(*arguments)
    assert (code, rows) == (2, [])
    assert message in error


def test_a_missing_tshark_is_named(own, pcap, monkeypatch):
    monkeypatch.setenv("PATH", str(own))
    code, _, error = pcap(own / "capture.pcap")
    assert code == 2
    assert "needs tshark" in error
