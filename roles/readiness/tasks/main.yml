---
- name: Examine the host and its link
  quiclab.testbed.readiness:
    interface: "{{ quiclab_interface }}"
    peer: "{{ readiness_peer | split('/') | first }}"
  register: __readiness

- name: Show the table
  quiclab.testbed.say:
    text: "\nReadiness of {{ inventory_hostname }}:\n{{ __readiness.table }}"
