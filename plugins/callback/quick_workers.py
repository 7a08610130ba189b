from __future__ import annotations

DOCUMENTATION = """
name: quick_workers
type: aggregate
short_description: Turn the garbage collector off in Ansible's workers
description:
  - Ansible forks a worker for each task and host. A garbage collection in a worker copies most of the playbook's
    memory, and frees little that the worker's exit would not free anyway.
author: The quiclab developers (!UNKNOWN)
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
