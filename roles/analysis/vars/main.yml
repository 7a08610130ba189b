---
__analysis_collection: "{{ lookup('quiclab.testbed.directory', 'collection') }}"
__analysis_cache: "{{ lookup('quiclab.testbed.directory', 'cache') }}"
__analysis_requirements: "{{ __analysis_collection }}/requirements/analysis.txt"
__analysis_venv: >-
  {{ __analysis_cache }}/analysis-{{
    ([lookup('file', __analysis_requirements), ansible_playbook_python] | join | hash)[:12] }}
__analysis_beside_ansible: >-
  {{ ['pandas', 'prometheus_client', 'scipy', 'seaborn', 'tabulate']
     | reject('quiclab.testbed.importable') | length == 0 }}
__analysis_python: "{{ ansible_playbook_python if __analysis_beside_ansible else __analysis_venv ~ '/bin/python' }}"
