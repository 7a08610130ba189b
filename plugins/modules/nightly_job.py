from __future__ import annotations

DOCUMENTATION = """
module: nightly_job
short_description: Write or remove the files of a scheduled night
description: Internal to the playbooks. The job gets this call's C(-e) variables, and vaults stay encrypted.
author: The quiclab developers (!UNKNOWN)
options:
  state:
    description: V(checked) only fails if a file of the user's is in the job's way.
    type: str
    choices: [checked, present, absent]
    required: true
  directory:
    description: The job's directory.
    type: path
    required: true
  script:
    description: The text of the job's command.
    type: str
  history:
    description: The directory that the job logs to.
    type: path
"""

EXAMPLES = """
- name: Remove a job's files
  quiclab.testbed.nightly_job: {state: absent, directory: ~/.config/quiclab/quiclab-nightly-0123abcd}
"""
