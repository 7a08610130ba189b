---
nightly_keep: 14
nightly_mail_to: []
nightly_mail_from: quiclab
nightly_mail_host: localhost
nightly_mail_port: 25
nightly_mail_username: ""
nightly_mail_password: ""
nightly_webhook: ""
nightly_time: "02:00"
nightly_state: present
