---
__artifacts_on_host: "/var/lib/quiclab/runs/{{ artifacts_run }}"
