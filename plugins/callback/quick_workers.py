from __future__ import annotations

DOCUMENTATION = """
name: quick_workers
type: aggregate
short_description: Spare Ansible's workers the garbage collector
description:
  - Ansible forks a worker for each task and host. A collection in it copies most of the playbook's memory, and frees
    little that the worker's end would not.
author: The quiclab developers
requirements: [enable it in C(callbacks_enabled)]
"""

import gc
import os

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_NAME = "quiclab.testbed.quick_workers"
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NEEDS_ENABLED = True

    def __init__(self) -> None:
        super().__init__()
        gc.freeze()
        gc.set_threshold(50_000)
        os.register_at_fork(after_in_child=gc.disable)
