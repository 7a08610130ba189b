#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slice
short_description: Run one slice of a plan's trials
description:
  - On the server it leaves a runner behind, and returns where that listens. On the client it runs the trials.
  - The run must hold the host; see M(quiclab.testbed.tuning). The C(measure) role does all of this.
author: The quiclab developers
attributes:
  check_mode:
    description: The task is skipped.
    support: none
options:
  job:
    description: This host's part of the slice, which the action plugin derives from the plan.
    type: dict
    required: true
  listening:
    description: On the client, what the server's task returned under this name.
    type: list
    elements: dict
"""

EXAMPLES = """
- name: Measure
  ansible.builtin.import_role:
    name: quiclab.testbed.measure
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host import HostError
from ..module_utils.model import codec
from ..module_utils.runner import client, server
from ..module_utils.runner.job import Job


def main() -> None:
    # The job holds the run's secret, which does not belong in the host's log.
    module = AnsibleModule(
        {"job": {"type": "dict", "required": True}, "listening": {"type": "list", "elements": "dict"}}, no_log=True
    )
    job, listening = codec.load(Job, module.params["job"]), module.params["listening"]
    try:
        if listening:
            client.run(job, listening)
        else:
            listening = server.start(job)
    except (HostError, OSError) as error:
        module.fail_json(msg=str(error), invocation={})
    module.exit_json(changed=True, listening=listening, invocation={})


if __name__ == "__main__":
    main()
