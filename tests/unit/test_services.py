"""How the planner reads a service's URL, and what it refuses with one."""

import re

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model import urls
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils import service_urls
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import variables
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import needs
from plans import plan

URL = "https://www.test/"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("https://www.test", "https://www.test:443/"),
        (" HTTPS://WWW.Test.:8443/A b?q=1#top ", "https://www.test:8443/A%20b?q=1"),
        ("https://bücher.test/ü%2C", "https://xn--bcher-kva.test:443/%C3%BC%2C"),
    ],
)
def test_a_url_has_one_spelling(typed, meant):
    assert variables.parse("service", [typed]) == variables.parse("service", [meant]) == [meant]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"service": "www.test"}, "Give https://NAME:PORT/PATH"),
        ({"service": "http://www.test"}, "cannot use"),
        ({"service": "https://www.test:99999"}, "cannot read"),
        ({"service": "https://www.test:0"}, "cannot use"),
        ({"service": "https://198.51.100.7/"}, "is an address"),
        ({"service": "https://[2001:db8::1]/"}, "is an address"),
        ({"service": "https://me:secret@www.test/"}, "service: a URL with a user or password"),
        ({"service": "https://www.test/\r\nHost: other"}, "printable"),
        ({"service": URL, "service_ca": "/absent.pem"}, "service_ca: the controller has no file /absent.pem"),
        ({"service": URL, "service_ca": __file__}, "no certificate in PEM"),
        ({"service": URL, "impl": "quiche:lsquic"}, "names the client alone"),
        ({"service": URL, "sig": "rsa2048"}, "sig: only a server can apply it"),
        ({"service": f"none,{URL}", "retry": True}, "retry: only a server"),
        ({"service": URL, "size": "1MB"}, "size: only a server"),
    ],
)
def test_a_mistake_is_named(asked, message):
    with pytest.raises(UserError, match=re.escape(message)) as raised:
        plan(**asked)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("token=abc&page=2", "token=REDACTED&page=2"),
        ("X-Amz-Signature=1;2&access_token=2", "X-Amz-Signature=REDACTED&access_token=REDACTED"),
        ("author=me&keyword=a&design=1&apiKey=2", "author=me&keyword=a&design=1&apiKey=REDACTED"),
        ("t=0123456789abcdef", "t=REDACTED-9f9f51"),
        ("0123456789abcdef", "REDACTED-9f9f51"),
    ],
)
def test_a_plan_has_no_secret_and_the_client_gets_the_whole_url(query, shown):
    url = f"https://www.test:443/a?{query}"
    made = plan(service=url)
    assert made.departures["service"] == [made.cells[0].axes["service"]] == [f"https://www.test:443/a?{shown}"]
    assert service_urls.whole(made.cells[0].axes["service"]) == url


@pytest.mark.parametrize(
    "rest", ["?next=/a?token=SEC", "?a=1;pw=SEC", "#access_token=SEC", ";jsessionid=SEC", "?key=SEC"]
)
def test_a_secret_is_found_wherever_a_parameter_can_stand(rest):
    hidden = urls.without_secrets(f"{URL}page{rest}")
    assert ("SEC" in hidden, urls.has_hidden_secrets(hidden), urls.without_secrets(hidden)) == (False, True, hidden)


def test_values_that_may_be_no_secrets_still_tell_pages_apart():
    assert len(plan(service=f"{URL}?key=small.jpg,{URL}?key=large.jpg").cells) == 2


def test_urls_that_differ_only_in_a_secret_are_refused():
    with pytest.raises(UserError, match="differ only in a secret"):
        plan(service=f"{URL}b?token=1,{URL}b?token=2")


def test_a_url_whose_secret_was_not_given_again_is_refused():
    with pytest.raises(UserError, match="Give the whole URL again"):
        service_urls.whole("https://www.test:443/c?token=REDACTED")


@pytest.mark.parametrize("measure", ["handshake", "goodput", "load"])
def test_a_service_gets_no_certificate_no_size_and_no_tuning(measure):
    made = plan(measure, service=URL, rtt="0ms,20ms")
    wanted = needs.of([made])
    assert (wanted.spares_server, wanted.certificates, [build.role for build in wanted.builds]) == (
        True,
        [],
        ["quiche"],
    )
    assert {(cell.certificate, cell.axes["size"]) for cell in made.cells} == {(None, None)}
    assert all(block.spares_server for block in made.blocks)


def test_only_a_service_is_offered_every_cipher_and_only_unless_one_is_given():
    assert [cell.axes["cipher"] for cell in plan(service=f"none,{URL}").cells] == ["aes128", "default"]
    assert [cell.axes["cipher"] for cell in plan(service=URL, cipher="aes128").cells] == ["aes128"]


def test_the_tables_claim_nothing_that_the_service_decides():
    (cell,) = plan(service=URL, kem="p256").cells
    assert (cell.client, cell.server) == ("quiche", "service")
    assert [cell.columns[axis] for axis in ("kem", "sig", "chain", "size", "cc")] == ["p256", None, None, None, None]


@pytest.mark.parametrize("measure", ["handshake", "goodput", "load"])
def test_only_some_clients_can_measure_one(measure):
    able = [cell.client for cell in plan(measure, service=URL, impl="all").cells if not cell.unsupported]
    assert able == ["quiche", "lsquic", "quinn", "boringssl", "openssl", "rustls"]
