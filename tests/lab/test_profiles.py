"""Runs with perf=true. A busy machine changes the shares of a profile, so a benchmark checks their sizes."""

import pytest
from testbed import SERVER

STACKS = ["quiche", "lsquic", "msquic", "nginx"]


@pytest.fixture(scope="module")
def profiled(lab):
    text = """
measure: goodput
size: 64MiB
reps: 1
perf: true
sweeps:
  - impl: [quiche, nginx]
  - {impl: quiche, cipher: noop}
  - {impl: [quiche, lsquic, msquic], cipher: chacha20, hp: [default, off]}
---
measure: handshake
reps: 1
perf: true
impl: openssl
kem: bikel5
sig: sphincsshake128f
"""
    return lab.experiment(text, "-e perf_keep_data=true").succeeded()


def test_each_side_of_each_stack_has_a_profile_and_a_flame_graph(profiled):
    run = profiled.part("goodput")
    profile = run.table("profile").query("client == 'nginx' or (cipher == 'chacha20' and hp == 'default')")
    shares = profile.pivot(index=["client", "side"], columns="category").share_percent
    assert set(shares.index) == {(stack, side) for stack in STACKS for side in ("client", "server")}
    assert shares.sum(axis="columns").round().eq(100).all()
    assert (shares[["packet_protection", "packet_io", "connection"]] > 0).all(axis=None)
    assert run.report.count("<svg") == len(list(run.output.glob("figures/flame_*.svg"))) == 18
    assert "Predicted gain" in run.report
    assert len(run.trials) == 9


def test_the_rules_know_the_functions_that_the_endpoints_spend_their_time_in(profiled):
    """A busy machine adds only the kernel's work, which counts for the function that it interrupted."""
    uncategorized = profiled.part("goodput").table("profile").query("category == 'uncategorized'")
    assert uncategorized.share_percent.max() <= 5, uncategorized


def computes_chacha20_mask(stack):
    # BoringSSL's routine for single blocks loses its caller, and serves nothing else.
    return "ChaCha20_ctr32_nohw" in stack or ("HpComputeMask" in stack and "ChaCha20" in stack)


def test_the_header_mask_is_computed_only_with_header_protection(profiled):
    run = profiled.part("goodput")
    trials = run.trials.query("cipher == 'chacha20'")
    assert len(trials) == 6
    for trial in trials.itertuples():
        paths = list(run.output.glob(f"raw/*/*/profile-{trial.cell}.folded"))
        assert len(paths) == 2
        for path in paths:
            has_samples = any(map(computes_chacha20_mask, path.read_text().splitlines()))
            assert has_samples == (trial.hp == "default"), (trial.client, path)


def test_a_handshakes_profile_has_its_algorithms_and_can_keep_its_recording(profiled):
    run = profiled.part("handshake")
    shares = run.table("profile").pivot(index="side", columns="category").share_percent
    assert shares.signature["server"] > 0
    assert shares.key_exchange["client"] > 0
    assert len(list(run.output.glob("raw/*/*/profile-*.data"))) == 2


def test_a_host_that_hides_the_kernels_symbols_is_refused_before_measuring(lab, profiled):
    lab.ssh(SERVER, "echo '0000000000000000 T start' >/run/hidden; mount --bind /run/hidden /proc/kallsyms")
    try:
        run = lab.run("run_pq.yml -e perf=true").failed("hides the kernel's symbols", "kernel.kptr_restrict")
    finally:
        lab.ssh(SERVER, "umount /proc/kallsyms")
    assert not run.output.exists()
