import pytest
from testbed import SERVER

pytestmark = pytest.mark.usefixtures("every_build")

QUIC = ["quiche", "lsquic", "msquic"]


def shares(run, *axes):
    return run.table("profile").fillna({"hp": "none"}).pivot(index=[*axes, "side"], columns="category")


@pytest.fixture(scope="module")
def transfers(lab):
    text = """
        measure: goodput
        size: 256MiB
        reps: 1
        perf: true
        impl: [quiche, lsquic, msquic, nginx]
        sweeps:
          - cipher: [aes128, noop]
          - {impl: [quiche, lsquic, msquic], cipher: chacha20, hp: [default, off]}
    """
    return lab.experiment(text).succeeded()


@pytest.fixture(scope="module")
def handshakes(lab):
    text = """
        measure: handshake
        reps: 1
        perf: true
        sweeps: [{kem: bikel5}, {sig: sphincsshake128f}]
    """
    return lab.experiment(text, "-e perf_keep_data=true").succeeded()


def test_almost_nothing_is_uncategorized(transfers, handshakes):
    assert set(transfers.table("profile").client) == {*QUIC, "nginx"}
    for run in (transfers, handshakes):
        assert run.table("profile").query("category == 'uncategorized'").share_percent.max() <= 5


def test_the_mask_cipher_has_samples_only_with_header_protection(transfers):
    for cell in transfers.manifest["plan"]["cells"]:
        if cell["axes"]["cipher"] == "chacha20":
            for path in (paths := list(transfers.output.glob(f"raw/*/*/profile-{cell['id']}.folded"))):
                stacks = path.read_text().splitlines()
                # BoringSSL's routine for single blocks loses its caller, and serves nothing else.
                masking = [
                    s for s in stacks if "ChaCha20_ctr32_nohw" in s or ("HpComputeMask" in s and "ChaCha20" in s)
                ]
                assert bool(masking) == (cell["axes"]["hp"] == "default"), path
            assert len(paths) == 2


def test_protection_costs_least_with_noop_and_most_with_chacha20(transfers):
    table = shares(transfers, "cipher", "hp", "client").share_percent.sort_index()
    # Against the side's other work, which is the same for every cipher, however fast the machine was just then.
    table = table.div(100 - table.packet_protection - table.header_protection, axis="index")
    aes, chacha, noop = (table.loc[cipher].drop("off", errors="ignore") for cipher in ("aes128", "chacha20", "noop"))
    assert len(aes) == 8
    assert (noop.packet_protection <= aes.packet_protection / 2).all()
    for category in ("packet_protection", "header_protection"):
        assert (chacha.loc["default"][category] > aes.loc["default"][category]).all(), category


def test_the_report_has_the_predicted_gain_and_the_flame_graphs(transfers):
    assert "Predicted gain" in transfers.report
    assert transfers.report.count("<svg") == len(list(transfers.output.glob("figures/flame_*.svg"))) == 28
    assert len(transfers.trials) == 14


def test_a_heavy_algorithm_shows_on_the_side_that_runs_it(handshakes):
    table = shares(handshakes, "kem").share_percent
    assert table.signature["x25519", "server"] > 80
    assert table.key_exchange["bikel5", "client"] > 50
    assert handshakes.table("profile").samples.min() > 500
    assert len(list(handshakes.output.glob("raw/*/*/profile-*.data"))) == 4


def test_a_host_that_hides_the_kernels_symbols_is_refused_before_measuring(lab, handshakes):
    lab.ssh(SERVER, "echo '0000000000000000 T start' >/run/hidden; mount --bind /run/hidden /proc/kallsyms")
    try:
        run = lab.run("run_pq.yml -e perf=true").failed("hides the kernel's symbols", "kernel.kptr_restrict")
    finally:
        lab.ssh(SERVER, "umount /proc/kallsyms")
    assert not run.output.exists()
