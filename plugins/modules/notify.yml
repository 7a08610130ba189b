---
# Implemented in plugins/action/notify.py.
DOCUMENTATION:
  module: notify
  short_description: Send a night's verdict by mail and to a webhook
  description: The C(nightly) role calls it. It returns C(failures), a sentence for each way that failed.
  author: The quiclab developers
  options:
    verdict:
      description: The content of C(verdict.json). Without it, the settings are only checked.
      type: dict
    mail:
      description: Its C(to), C(sender), C(host), C(port), C(username) and C(password). With no recipient there is none.
      type: dict
      required: true
    webhook:
      description: The URL to post the verdict to.
      type: str
