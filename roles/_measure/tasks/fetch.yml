---
- name: Fetch the raw data
  quiclab.testbed.fetch_slices:
    src: /var/lib/quiclab/runs/{{ __measure_run.id }}
    dest: "{{ __measure_run.output }}/raw/{{ inventory_hostname }}"
  register: __measure_fetched
