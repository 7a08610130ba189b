import pytest


def shares(run, *axes):
    return run.table("profile").fillna({"hp": "none"}).pivot(index=[*axes, "side"], columns="category").share_percent


MISSED = pytest.mark.xfail(reason="its client's clock reads have no caller; see docs/benchmarks.md")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("heavy", "client == 'quiche'"),
        ("transfers", "client != 'lsquic' or cipher != 'noop' or side != 'client'"),
        pytest.param("transfers", "client == 'lsquic' and cipher == 'noop' and side == 'client'", marks=MISSED),
    ],
)
def test_almost_nothing_is_uncategorized(recorded, name, cells):
    assert recorded(name).table("profile").query(f"category == 'uncategorized' and ({cells})").share_percent.max() <= 5


def test_the_mask_cipher_has_samples_only_with_header_protection(recorded):
    run = recorded("transfers")
    cells = [cell for cell in run.manifest["plan"]["cells"] if cell["axes"]["cipher"] == "chacha20"]
    paths = [(cell, path) for cell in cells for path in run.output.glob(f"raw/*/*/profile-{cell['id']}.folded")]
    assert len(paths) == 12
    for cell, path in paths:
        stacks = path.read_text().splitlines()
        # BoringSSL's routine for single blocks loses its caller, and serves nothing else.
        masking = [s for s in stacks if "ChaCha20_ctr32_nohw" in s or ("HpComputeMask" in s and "ChaCha20" in s)]
        assert bool(masking) == (cell["axes"]["hp"] == "default"), path


def test_protection_costs_least_with_noop_and_most_with_chacha20(recorded):
    table = shares(recorded("transfers"), "cipher", "hp", "client").sort_index()
    # Against the side's other work, which is the same for every cipher, however fast the machine was just then.
    table = table.div(100 - table.packet_protection - table.header_protection, axis="index")
    aes, chacha, noop = (table.loc[cipher].drop("off", errors="ignore") for cipher in ("aes128", "chacha20", "noop"))
    assert len(aes) == 8
    assert (noop.packet_protection <= aes.packet_protection / 2).all()
    for category in ("packet_protection", "header_protection"):
        assert (chacha.loc["default"][category] > aes.loc["default"][category]).all(), category


def test_a_heavy_algorithm_shows_on_the_side_that_runs_it(recorded):
    table = shares(recorded("heavy"), "kem")
    assert table.signature["x25519", "server"] > 80
    assert table.key_exchange["bikel5", "client"] > 50
    assert recorded("heavy").table("profile").samples.min() > 500
