---
__packages_installed: "{{ __packages_listed.stdout | default('') | regex_findall('(?m)^installed (.+)$') }}"
__packages_missing: "{{ packages_names | difference(__packages_installed) | sort }}"
