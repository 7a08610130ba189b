"""What the controller lacks is named before a host is touched."""

from types import SimpleNamespace

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns.steps import check_controller
from plans import plan

LAB = SimpleNamespace(embedded_lab=True)


def test_an_old_tshark_is_refused_only_for_a_browser_over_quic(tmp_path, monkeypatch):
    over_tcp, over_both, endpoint = plan(impl="firefox"), plan(impl="firefox", protocol="h2,h3"), plan(impl="quiche")
    tshark = tmp_path / "tshark"
    tshark.touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    tshark.write_text("#!/bin/sh\necho 'TShark (Wireshark) 4.0.17 (Git v4.0.17)'\n")
    check_controller(LAB, [over_both])
    tshark.write_text("#!/bin/sh\necho 'TShark (Wireshark) 3.4.16 (Git v3.4.16)'\n")
    check_controller(LAB, [over_tcp, endpoint])
    with pytest.raises(UserError, match=r"Install tshark 4\.0 or later, or give protocol=h2"):
        check_controller(LAB, [over_both])
