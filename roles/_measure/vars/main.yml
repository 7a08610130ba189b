---
__measure_side: "{{ 'client' if 'clients' in group_names else 'server' }}"
__measure_peer: "{{ __measure_run.peers[inventory_hostname] }}"
__measure_server: "{{ inventory_hostname if __measure_side == 'server' else __measure_peer }}"
__measure_host:
  side: "{{ __measure_side }}"
  address: "{{ quiclab_address }}"
  server: "{{ __measure_server }}"
  server_address: "{{ hostvars[__measure_server].quiclab_address }}"
  port: "{{ measure_port }}"
  runner_port: "{{ measure_runner_port }}"
  interface: "{{ quiclab_interface }}"
  cpus: "{{ __measure_begun.cpus[inventory_hostname] }}"
  hooks: {before: "{{ measure_before_trial }}", after: "{{ measure_after_trial }}"}
  perf: "{{ perf_tool | default({}) }}"
  builds: "{{ __measure_described.installed }}"
  certificates: "{{ certs_directories }}"
# ansible_play_hosts loses a host that any_errors_fatal has sent to a rescue.
__measure_hostvars: "{{ ansible_play_hosts_all | map('extract', hostvars) }}"
__measure_pair: "{{ quiclab_pair | default('default') | string }}"
__measure_slice: "{{ __measure_slices[__measure_pair] }}"
__measure_block: "{{ __measure_run.blocks[__measure_slice.block] }}"
# A service's host keeps its settings. It is tuned, and put back, only if other cells need a server of quiclab's on it.
__measure_host_is_spared: "{{ __measure_side == 'server' and __measure_run.spares_server }}"
__measure_block_is_spared: "{{ __measure_side == 'server' and __measure_block.spares_server }}"
# A change on either host takes the link down for both, also when a hold has lapsed and the block is the same.
__measure_retuned: >-
  {{ __measure_slice.retunes or tuning_applied is changed or hostvars[__measure_peer].tuning_applied is changed }}
