"""How the built-in rules attribute the samples of real profiles."""

import pytest


@pytest.mark.parametrize("name", ["heavy", "transfers"])
def test_the_rules_leave_almost_nothing_uncategorized(recorded, name):
    assert recorded(name).table("profile").query("category == 'uncategorized'").share_percent.max() <= 5


def test_the_rules_tell_packet_protection_from_header_protection_and_from_other_work(recorded):
    profile = recorded("transfers").table("profile").fillna({"hp": "none"})
    shares = profile.pivot(index=["cipher", "hp", "client", "side"], columns="category").share_percent.sort_index()
    # A side's other work is the same for every cipher, however fast the machine was just then.
    costs = shares.div(100 - shares.packet_protection - shares.header_protection, axis="index")
    aes, chacha, noop = costs.loc["aes128"], costs.loc["chacha20"], costs.loc["noop"]
    assert len(aes) == 8
    assert (noop.packet_protection <= aes.packet_protection / 2).all()
    for category in ("packet_protection", "header_protection"):
        assert (chacha.loc["default"][category] > aes.loc["default"][category]).all(), category


def test_the_rules_attribute_a_costly_algorithm_on_the_side_that_runs_it(recorded):
    profile = recorded("heavy").table("profile")
    shares = profile.pivot(index=["kem", "side"], columns="category").share_percent
    assert shares.signature["x25519", "server"] > 80
    assert shares.key_exchange["bikel5", "client"] > 50
