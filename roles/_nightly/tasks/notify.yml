---
- name: Send the verdict, or only check the settings if there is none
  quiclab.testbed.notify:
    verdict: "{{ __nightly_judged.verdict | default(omit) }}"
    to: "{{ nightly_mail_to }}"
    port: "{{ nightly_mail_port }}"
    mail:
      sender: "{{ nightly_mail_from }}"
      host: "{{ nightly_mail_host }}"
      username: "{{ nightly_mail_username }}"
      password: "{{ nightly_mail_password }}"
    webhook: "{{ nightly_webhook }}"
  register: __nightly_notified
