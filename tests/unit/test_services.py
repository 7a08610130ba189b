"""How the planner reads a service's URL, and what it refuses with one."""

import re

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import variables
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


def test_the_tables_claim_nothing_that_the_service_decides():
    (cell,) = plan(service=URL, kem="p256").cells
    assert cell.peers == ("quiche", "service")
    assert [cell.columns[axis] for axis in ("kem", "sig", "chain", "size", "cc")] == ["p256", None, None, None, None]


@pytest.mark.parametrize("measure", ["handshake", "goodput", "load"])
def test_only_some_clients_can_measure_one(measure):
    able = [cell.client for cell in plan(measure, service=URL, impl="all").cells if not cell.unsupported]
    assert able == ["quiche", "lsquic", "quinn", "boringssl", "openssl", "rustls"]
