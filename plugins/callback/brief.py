from __future__ import annotations

DOCUMENTATION = """
name: brief
type: stdout
short_description: Ansible's default output, shortened to progress and failures
description:
  - Included files are not listed. In a play with the variable C(quiclab_brief), changes are not listed either.
  - A failure is shown once, as its message.
  - With C(-v) it is the default output.
author: The quiclab developers (!UNKNOWN)
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
"""

from typing import Any

from ansible import constants
from ansible.playbook.task_include import TaskInclude
from ansible.plugins.callback.default import CallbackModule as Default


class CallbackModule(Default):
    CALLBACK_NAME = "quiclab.testbed.brief"

    @property
    def _shows_changes(self) -> bool:
        return bool(self._display.verbosity or not self._play.vars.get("quiclab_brief"))

    def v2_playbook_on_include(self, included_file: Any) -> None:
        if self._display.verbosity:
            super().v2_playbook_on_include(included_file)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._play = play
        if self._shows_changes:
            super().v2_playbook_on_play_start(play)

    def v2_playbook_on_no_hosts_matched(self) -> None:
        if self._shows_changes:
            super().v2_playbook_on_no_hosts_matched()

    def v2_runner_on_ok(self, result: Any) -> None:
        if self._shows_changes and (self._display.verbosity or not isinstance(result.task, TaskInclude)):
            super().v2_runner_on_ok(result)
        else:
            self._handle_warnings(result.result)

    def v2_runner_item_on_ok(self, result: Any) -> None:
        if self._shows_changes:
            super().v2_runner_item_on_ok(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if self._display.verbosity or "results" in result.result or not result.result.get("msg"):
            super().v2_runner_on_failed(result, ignore_errors)
            return
        words = [result.result["msg"], result.result.get("stderr"), result.result.get("module_stderr")]
        host = result.host.get_name()
        where = "" if host == "localhost" else f" on {host}, in '{result.task.name}'"
        self._display.display(f"Error{where}: " + "\n".join(map(str, filter(None, words))), color=constants.COLOR_ERROR)
