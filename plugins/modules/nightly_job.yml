---
# Implemented in plugins/action/nightly_job.py.
DOCUMENTATION:
  module: nightly_job
  short_description: Write or remove the files of a scheduled night
  description: The C(nightly) role calls it. The job gets this call's C(-e) variables, and none of them decrypted.
  author: The quiclab developers
  options:
    state:
      description: V(present), V(absent), or V(checked) to refuse if a user's file is in the job's way.
      type: str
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
