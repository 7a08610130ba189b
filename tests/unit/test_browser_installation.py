"""Which browsers a plan installs, and under which names the hosts list them."""

from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import describe, needs
from plans import plan


def test_a_plan_without_a_browser_installs_none():
    assert needs.of([plan(impl="quiche,boringssl", kem="x25519")]).browsers == {}


def test_a_browser_is_installed_and_only_its_server_is_built():
    made = plan(impl="firefox", protocol="h3", kem="x25519")
    needed = needs.of([made])
    assert needed.browsers == {"firefox": "firefox"}
    assert [build.role for build in needed.builds] == ["certgen", "quiche"]
    assert describe.details(made).endswith("Browsers, which the client's host gets: firefox")


def test_a_browser_whose_cells_are_all_unsupported_is_not_installed():
    made = plan(impl="chromium,quiche", build="native", kem="x25519")
    assert {cell.client for cell in made.cells if cell.unsupported} == {"chromium"}
    assert needs.of([made]).browsers == {}
