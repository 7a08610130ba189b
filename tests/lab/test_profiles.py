"""How the shares come out is noisy, and so is left to tests/recorded."""

import pytest
from testbed import SERVER

STACKS = ["quiche", "lsquic", "msquic", "nginx"]


@pytest.fixture(scope="module")
def profiled(lab):
    text = f"""
measure: goodput
size: 64MiB
reps: 1
perf: true
sweeps: [{{impl: [{", ".join(STACKS)}]}}, {{impl: quiche, cipher: noop}}]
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
    profile = run.table("profile").query("cipher == 'aes128'")
    shares = profile.pivot(index=["client", "side"], columns="category").share_percent
    assert set(shares.index) == {(stack, side) for stack in STACKS for side in ("client", "server")}
    assert shares.sum(axis="columns").round().eq(100).all()
    assert (shares[["packet_protection", "packet_io", "connection"]] > 0).all(axis=None)
    assert run.report.count("<svg") == len(list(run.output.glob("figures/flame_*.svg"))) == 10
    assert "Predicted gain" in run.report
    assert len(run.trials) == 5


def test_a_handshakes_profile_has_its_algorithms_and_can_keep_its_recording(profiled):
    run = profiled.part("handshake")
    shares = run.table("profile").pivot(index="side", columns="category").share_percent
    assert shares.signature["server"] > 0 < shares.key_exchange["client"]
    assert len(list(run.output.glob("raw/*/*/profile-*.data"))) == 2


def test_a_host_that_hides_the_kernels_symbols_is_refused_before_measuring(lab, profiled):
    lab.ssh(SERVER, "echo '0000000000000000 T start' >/run/hidden; mount --bind /run/hidden /proc/kallsyms")
    try:
        run = lab.run("run_pq.yml -e perf=true").failed("hides the kernel's symbols", "kernel.kptr_restrict")
    finally:
        lab.ssh(SERVER, "umount /proc/kallsyms")
    assert not run.output.exists()
