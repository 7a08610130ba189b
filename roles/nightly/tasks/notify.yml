---
# One that fails must not keep the other back. Their results may hold the password or the URL.
- name: Send the mail
  when: nightly_mail_to | length > 0
  block:
    - name: Hand the mail to its server
      community.general.mail:
        to: "{{ nightly_mail_to }}"
        sender: "{{ nightly_mail_from }}"
        host: "{{ nightly_mail_host }}"
        port: "{{ nightly_mail_port }}"
        username: "{{ nightly_mail_username or omit }}"
        password: "{{ nightly_mail_password or omit }}"
        subject: "quiclab: {{ __nightly_verdict.headline }}"
        body: "{{ __nightly_verdict.text }}"
      no_log: true
  rescue:
    - name: Note that the mail was not sent
      ansible.builtin.set_fact:
        __nightly_unmailed: "The mail was not sent: check nightly_mail_host, its port and its login."

- name: Call the webhook
  when: nightly_webhook | length > 0
  block:
    - name: Post the verdict
      ansible.builtin.uri:
        url: "{{ nightly_webhook }}"
        method: POST
        body: "{{ __nightly_verdict }}"
        body_format: json
        status_code: [200, 201, 202, 204]
      no_log: true
  rescue:
    - name: Note that the webhook failed
      ansible.builtin.set_fact:
        __nightly_unposted: "The webhook did not take the verdict: check nightly_webhook."
