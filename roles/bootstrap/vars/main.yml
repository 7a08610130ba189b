---
__bootstrap_apt: /opt/quiclab/apt
# An archive's index is never signed anew, and so it expires.
__bootstrap_apt_conf: |
  Dir::Etc::SourceList "{{ __bootstrap_apt }}/sources.list";
  Dir::Etc::SourceParts "/dev/null";
  Dir::State::Lists "{{ __bootstrap_apt }}/lists";
  Acquire::Check-Valid-Until "false";
__bootstrap_files: {sources.list: "{{ bootstrap_mirrors | join('\n') }}", apt.conf: "{{ __bootstrap_apt_conf }}"}
