---
- name: Fetch the raw data
  quiclab.testbed.fetch_slices:
    src: "{{ __artifacts_on_host }}"
    dest: "{{ artifacts_output }}/raw/{{ inventory_hostname }}"
  register: artifacts_fetched
