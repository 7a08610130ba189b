import json
import re
from fnmatch import fnmatchcase

import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.evidence.profile.rules import Rules, built_in
from quiclab_analysis.model.errors import UserError
from synthetic import Synthetic, cell, read_csv

LOOP = "endpoint`quiclab_common::quic::converse;endpoint`quiche::Connection<F>::send_single"
SEAL = f"{LOOP};libcrypto`EVP_AEAD_CTX_sealv;libcrypto`aes_hw_encrypt"


@pytest.mark.parametrize(
    ("stack", "category", "library"),
    [
        (SEAL, "packet_protection", "crypto"),
        (f"{LOOP};endpoint`quiche::packet::encrypt_hdr;libcrypto`aes_hw_encrypt", "header_protection", "crypto"),
        (
            "liblsquic`iquic_esf_decrypt_packet;liblsquic`strip_hp;libcrypto`aes_hw_ecb_encrypt",
            "header_protection",
            "crypto",
        ),
        (
            "libmsquic`CxPlatHpComputeMask;libcrypto`EVP_EncryptUpdate;libcrypto`ChaCha20_avx512vl",
            "header_protection",
            "crypto",
        ),
        (
            "libmsquic`CxPlatEncrypt;libcrypto`EVP_EncryptUpdate;libcrypto`ChaCha20_avx512vl",
            "packet_protection",
            "crypto",
        ),
        ("liblsquic`iquic_esf_encrypt_packet;libcrypto`EVP_AEAD_CTX_sealv;libc`memmove", "packet_protection", "libc"),
        (
            "liblsquic`iquic_esf_encrypt_packet;endpoint`mi_malloc;kernel`asm_exc_page_fault",
            "packet_protection",
            "kernel",
        ),
        (f"{LOOP};endpoint`quiche::packet::encrypt_pkt;endpoint`mi_malloc", "packet_protection", "allocator"),
        ("libc`sendfile;kernel`__x64_sys_sendfile64;kernel`do_sendfile", "file_io", "kernel"),
        ("libc`sendmmsg;kernel`__x64_sys_sendmmsg;kernel`udp_sendmsg", "packet_io", "kernel"),
        ("libc`clock_gettime;vdso`__vdso_clock_gettime", "connection", "libc"),
        ("endpoint`strange::work;libc`clock_gettime;vdso`__vdso_clock_gettime", "uncategorized", "libc"),
        ("libssl`ssl_get_current_time;libc`clock_gettime;vdso`__vdso_clock_gettime", "tls_other", "libc"),
        ("libc`__vfprintf_internal", "uncategorized", "libc"),
        ("libquiclab_oqs`OQS_KEM_encaps;libquiclab_oqs`oqs_aes256_ecb_enc_sch_ni", "key_exchange", "crypto"),
        (f"{LOOP};endpoint`alloc::vec::Vec<T,A>::push;libc`memmove;kernel`asm_exc_page_fault", "connection", "kernel"),
        (f"{LOOP};endpoint`alloc::vec::Vec<T,A>::push", "connection", "QUIC"),
        (f"{LOOP};kernel`asm_sysvec_apic_timer_interrupt;kernel`net_rx_action", "packet_io", "kernel"),
        ("endpoint`quiclab_common::payload::verify;libc`memcmp", "harness", "libc"),
        ("unknown`[unknown];libcrypto`aes_hw_encrypt", "uncategorized", "crypto"),
        (f"{LOOP};endpoint`strange::work;libc`memmove", "uncategorized", "libc"),
    ],
)
def test_the_caller_decides_what_a_routine_is_for(stack, category, library):
    assert Rules().attribute(stack.split(";"), "x25519", "rsa2048")[:2] == (category, library)


@pytest.mark.parametrize(
    ("kem", "sig", "category"),
    [
        ("kyber768", "rsa2048", "key_exchange"),
        ("x25519", "dilithium3", "signature"),
        ("kyber768", "mldsa65", "uncategorized"),
    ],
)
def test_shared_code_without_a_caller_counts_only_where_one_algorithm_can_have_used_it(kem, sig, category):
    assert Rules().attribute(["libquiclab_oqs`__KeccakF1600"], kem, sig).category == category


@pytest.mark.parametrize(
    ("kem", "sig", "category"),
    [("p384", "rsa2048", "key_exchange"), ("x25519", "ecdsap384", "signature"), ("p521", "ecdsap384", "uncategorized")],
)
def test_the_general_multiplication_serves_key_exchanges_and_signatures(kem, sig, category):
    assert Rules().attribute(["libcrypto`bn_mul_mont"], kem, sig).category == category


def test_a_roles_rules_join_the_entries_in_their_order(tmp_path):
    with pytest.raises(UserError, match="has no profile rules"):
        built_in(tmp_path)
    (tmp_path / "new").mkdir()
    (tmp_path / "new/profile.yml").write_text("own: {connection: [libnew`*], tls_other: [libnew`tls_*]}")
    own = built_in(tmp_path)["own"]
    assert [name for name in own if any("libnew" in pattern for pattern in own[name])] == ["tls_other", "connection"]


def test_no_rule_is_shadowed_by_an_earlier_one():
    rules = built_in()
    deciding = [pattern for key in ("within", "own") for patterns in rules[key].values() for pattern in patterns]
    deciding += [pattern for entry in rules["shared"] for pattern in entry["symbols"]]
    naming = [pattern for patterns in rules["libraries"].values() for pattern in patterns]
    for patterns in (deciding, naming):
        for position, pattern in enumerate(patterns):
            # No rule names this character, so an earlier one matches the example only if it matches all the rule does.
            example = re.sub(r"\[(.).*?]", r"\1", pattern).replace("*", "§").replace("?", "§")
            assert fnmatchcase(example, pattern)
            assert [earlier for earlier in patterns[:position] if fnmatchcase(example, earlier)] == [], pattern


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("own: {crypto: [x]}", "'crypto' is none of"),
        ("own: {connection: x}", "list of patterns"),
        ("mine: {}", "only the keys"),
        ("shared: [{symbols: [x]}]", "shared must be"),
        ("own: [", "is not YAML"),
    ],
)
def test_wrong_rules_are_explained(tmp_path, text, phrase):
    (tmp_path / "rules.yml").write_text(text)
    with pytest.raises(UserError, match=phrase):
        Rules(tmp_path / "rules.yml")


def profiled(directory, stacks, change=lambda record: None):
    """A goodput run of aes128 and noop, in which both have the same profile."""
    cells = [cell(size=1000, ttfb_ms=5.0), cell(size=1000, cipher="noop", ttfb_ms=4.0)]
    run = Synthetic(directory, cells, noise=0, measure="goodput")
    run.manifest["plan"]["switches"]["perf"] = True
    run.manifest["plan"]["slices"].append({"id": 1, "block": 0, "first": 16, "count": 0, "profiles": [0, 1]})
    run.write()
    for host in ("alpha", "beta"):
        folder = directory / "raw" / host / "slice-0001"
        folder.mkdir()
        (folder / "settings.json").write_text(json.dumps(run.settings[host]))
        for number in (0, 1):
            record = run.of_cell(number)[0]
            change(record)
            (folder / f"profile-{number}.jsonl").write_text(f"{json.dumps(record)}\n" * 2)
            (folder / f"profile-{number}.folded").write_text(stacks)
            (folder / f"profile-{number}.json").write_text(
                '{"event": "cpu-clock", "hz": 997, "samples": 900, "lost": 3}'
            )
    return directory


def test_shares_costs_and_the_predicted_gain(tmp_path, capsys):
    run = profiled(
        tmp_path, f"{SEAL} 2000\n{LOOP} 7000\n{LOOP};endpoint`<script>strange 0\n{LOOP};endpoint`odd<i> 1000\n"
    )
    assert main(["report", str(run)]) == 0
    rows = {
        row["category"]: row for row in read_csv(run / "profile.csv") if (row["cell"], row["side"]) == ("0", "server")
    }
    assert {name: row["share_percent"] for name, row in rows.items() if row["share_percent"] != "0"} == {
        "packet_protection": "20",
        "connection": "70",
        "uncategorized": "10",
    }
    assert (rows["connection"]["per_byte"], rows["connection"]["idle_percent"]) == ("3.5", "50")
    assert "| +25.0 | +25.0 |" in (run / "tables/noop_gain.md").read_text()
    said, page = capsys.readouterr().out, (run / "report.html").read_text()
    assert "perf lost samples" in said
    assert "More than 5% of the server's profile is uncategorized" in said
    assert "odd&lt;i&gt;" in page
    assert "odd<i>" not in page + (run / "figures/flame_0_client.svg").read_text()

    (run / "mine.yml").write_text("own: {file_io: ['*`odd*']}")
    assert main(["report", str(run), "--rules", str(run / "mine.yml")]) == 0
    assert {row["share_percent"] for row in read_csv(run / "profile.csv") if row["category"] == "file_io"} == {"10"}


@pytest.mark.parametrize(
    ("stacks", "change", "phrase"),
    [
        (f"{SEAL} 5\nendpoint`[unknown] 5\n", lambda record: None, "50% of the client's samples have no symbol"),
        ("", lambda record: None, "perf took no sample"),
        (f"{SEAL} 5\n", lambda record: record["server"]["report"].update(group_id=23), "invalid: the server reports"),
    ],
)
def test_a_profile_that_proves_nothing_is_an_error_and_no_chart(tmp_path, capsys, stacks, change, phrase):
    run = profiled(tmp_path, stacks, change)
    if "invalid" in phrase:
        # The measured trials stay as they were.
        assert '"group_id": 23' not in (run / "raw/alpha/slice-0000/trials.jsonl").read_text()
    assert main(["report", str(run)]) == 1
    assert phrase in capsys.readouterr().out
    assert read_csv(run / "profile.csv") == []
    assert not list(run.glob("figures/cpu*"))
