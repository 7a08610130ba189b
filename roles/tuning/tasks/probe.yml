---
- name: Probe the link
  block:
    # Several times, because many NICs take their link down to change a setting.
    - name: Send a full-sized packet that may not be fragmented
      ansible.builtin.command:
        argv: >-
          {{ ['ping', '-nq', '-Mdo', '-c1', '-w2', '-s', __tuning_payload, '-I', quiclab_interface, __tuning_to] }}
      vars:
        __tuning_to: "{{ tuning_peer | split('/') | first }}"
        __tuning_payload: "{{ (__tuning_applied.request.mtu - (48 if ':' in tuning_peer else 28)) | string }}"
      register: __tuning_probe
      retries: 4
      delay: 1
      changed_when: false
  rescue:
    - name: Explain that the link does not carry the MTU
      ansible.builtin.fail:
        msg: "{{ __tuning_advice if __tuning_probe is failed else 'Stopped, because another host failed.' }}"
      vars:
        __tuning_advice: >-
          mtu: no packet of {{ __tuning_applied.request.mtu }} bytes got over {{ quiclab_interface }} to
          {{ tuning_peer }} and back. Check the cable and the addresses, and that both hosts and every switch
          between them take that MTU.
