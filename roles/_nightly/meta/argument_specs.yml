---
argument_specs:
  main:
    short_description: Internal to the playbooks. Prepares and judges a night or the check of a change
    options:
      nightly_keep:
        description: How many of the latest nights keep their raw data.
        type: int
      nightly_mail_to:
        description: Who gets a mail on a regression or a broken run.
        type: list
        elements: str
      nightly_mail_from:
        description: The mail's sender.
        type: str
      nightly_mail_host:
        description: The SMTP server.
        type: str
      nightly_mail_port:
        description: The SMTP server's port.
        type: int
      nightly_mail_username:
        description: The login, if the SMTP server needs one.
        type: str
      nightly_mail_password:
        description: The login's password. It is sent only over TLS, to a server whose certificate is verified.
        type: str
        no_log: true
      nightly_webhook:
        description: A URL that the verdict is posted to, as JSON, on a regression or a broken run.
        type: str
        no_log: true
  schedule:
    short_description: Installs or removes the systemd timer, or else the cron entry, of a night
    options:
      nightly_time:
        description: The time of day, as C(HH:MM).
        type: raw
      nightly_state:
        description: Whether the job is to exist.
        type: str
        choices: [present, absent]
