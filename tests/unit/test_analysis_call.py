"""The controller's call of the analysis."""

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils import analysis, controller


def test_an_answer_that_was_cut_off_is_an_error_with_the_exit_code(tmp_path, monkeypatch):
    python = tmp_path / "bin/python"
    python.parent.mkdir()
    python.write_text("#!/bin/sh\nprintf '{\"exit_co'; exit 9\n")
    python.chmod(0o755)
    monkeypatch.setattr(analysis, "venv", lambda: tmp_path)
    monkeypatch.setattr(controller, "end_with_playbook", lambda: None)
    with pytest.raises(UserError, match="ended with the exit code 9"):
        analysis.ask("night")
