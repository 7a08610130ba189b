---
- name: Send the verdict, or without one check the settings
  quiclab.testbed.notify:
    verdict: "{{ __nightly_verdict | default(omit) }}"
    mail:
      to: "{{ nightly_mail_to }}"
      sender: "{{ nightly_mail_from }}"
      host: "{{ nightly_mail_host }}"
      port: "{{ nightly_mail_port }}"
      username: "{{ nightly_mail_username }}"
      password: "{{ nightly_mail_password }}"
    webhook: "{{ nightly_webhook }}"
  register: __nightly_notified
