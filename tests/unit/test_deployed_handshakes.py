"""How the planner treats resumption, key shares, chains, providers, labels and the metric."""

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.axes import distinguishing
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import experiment, variables
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import describe, needs, planner, schedule
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan.request import merge
from plans import plan


def preset(name, **given):
    (part,) = experiment.load(experiment.locate(name))
    return planner.plan(merge(part, {axis: variables.parse(axis, [text]) for axis, text in given.items()}))


def test_an_axis_that_says_what_it_would_follow_is_the_same_cell():
    (usual,) = plan(kem="p256", sig="ed25519").cells
    (spelled,) = plan(kem="p256", key_share="p256,kem", sig="ed25519", issuer_sig="ed25519", root_sig="ed25519").cells
    assert distinguishing(spelled.axes) == distinguishing(usual.axes)
    assert (usual.columns["key_share"], usual.columns["root_sig"]) == ("p256", "ed25519")


def test_the_root_follows_the_issuer():
    (cell,) = plan(sig="mldsa44", issuer_sig="mldsa87", chain=2).cells
    (certificate,) = needs.of([plan(sig="mldsa44", issuer_sig="mldsa87", chain=2)]).certificates
    assert cell.columns["root_sig"] == "mldsa87"
    assert (certificate.signature_id, certificate.issuer.signature_id, certificate.root) == (0x904, 0x906, None)


def test_the_classical_reference_has_a_classical_chain_and_the_right_guess():
    asked = {"kem": "x25519mlkem768", "key_share": "p256", "sig": "mldsa44", "root_sig": "slhdsasha2128s", "chain": 2}
    reference, cell = plan(classical=True, **asked).cells
    assert (reference.algorithms, reference.axes["chain"]) == ({"kem": "x25519", "sig": "rsa2048"}, 2)
    assert cell.reference == reference.id


@pytest.mark.parametrize(
    ("asked", "why"),
    [
        ({"impl": "msquic", "resumption": "psk"}, "MsQuic has no resumption=psk"),
        ({"impl": "nginx:openssl", "client_sig": "ed25519"}, "nginx has no client_sig=ed25519"),
        ({"impl": "picoquic", "key_share": "p256"}, "picoquic has no key_share=p256"),
        ({"impl": "msquic", "root_sig": "mldsa44"}, "MsQuic has no root_sig=mldsa44"),
        ({"resumption": "0rtt", "key_share": "p256"}, "a HelloRetryRequest rejects early data"),
        ({"liboqs": "builtin", "kem": "mlkem768"}, "quiche has no kem=mlkem768 in its own TLS library"),
        ({"impl": "quic-go", "scts": 2, "cert_padding": "1KB"}, None),
    ],
)
def test_a_stack_is_unsupported_for_what_it_does_not_declare(asked, why):
    assert plan(**asked).cells[0].unsupported == why


@pytest.mark.parametrize("impl", ["quiche", "openssl"])
def test_a_librarys_own_code_stands_beside_that_of_liboqs(impl):
    made = plan(impl=impl, kem="x25519mlkem768", sig="mldsa65", liboqs="builtin,0.13.0")
    assert [(cell.axes["liboqs"], *cell.providers.values()) for cell in made.cells] == [
        ("builtin", "builtin", "builtin"),
        ("0.13.0", "liboqs 0.13.0", "liboqs 0.13.0"),
    ]
    assert made.cells[1].reference == 0


def test_only_a_side_that_lacks_slh_dsa_loads_it():
    made = plan(impl="boringssl:openssl", root_sig="slhdsasha2128s", kem="x25519mlkem768", liboqs="builtin")
    assert made.cells[0].loads == {"client": {"root_sig": "openssl"}, "server": {}}
    assert {build.role for build in needs.of([made]).builds} == {"certgen", "slhdsa", "boringssl_tcp", "openssl_tcp"}


def test_a_run_leads_with_the_first_byte_where_ttfb_would_hide_its_subject():
    metrics = [plan(**asked).scenario.metric.column for asked in ({"resumption": "psk"}, {"resumption": "none,0-RTT"})]
    assert metrics == ["ttfb_ms", "first_byte_ms"]
    assert plan(resumption="0rtt", metric="ttfb_ms").metric is None


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"metric": "last_bite_ms"}, "Did you mean 'last_byte_ms'"),
        ({"metric": "round_trips", "capture": "false"}, "Add capture=true"),
        ({"metric": "goodput_mbps"}, "run_goodput.yml"),
        ({"resumption": "1rtt"}, "All values: none, psk, 0rtt"),
        ({"key_share": "mldsa44"}, "is a value of sig"),
        ({"cert_padding": "1MB"}, "from 0 to 262144"),
    ],
)
def test_a_value_that_cannot_be_measured_is_refused(asked, message):
    with pytest.raises(UserError, match=message):
        plan(**asked)


def test_labels_go_when_they_would_no_longer_be_true():
    assert len({cell.label for cell in preset("migration", rtt="5ms").cells}) == 5
    assert {cell.label for cell in preset("migration", sig="mldsa87").cells} == {None}


def test_each_step_of_the_migration_is_compared_with_todays_chain_within_ten_minutes():
    made = preset("migration")
    assert {made.cells[cell.reference].label for cell in made.cells} == {"today's chain"}
    assert not any(cell.unsupported for cell in made.cells)
    assert describe.seconds(schedule.in_parallel(made.slices)) < 600
