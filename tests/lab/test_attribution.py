"""Each rule of the attribution can match a function that a built-in stack has."""

import fnmatch
import re
import shlex

from ansible_collections.quiclab.testbed.plugins.module_utils.runner import folding
from quiclab_analysis.evidence.profile.rules import built_in
from testbed import SERVER

# Each function that a stack's process can run, as its object and its symbol.
FUNCTIONS = r"""
    list() { nm --defined-only "${@:2}" 2>/dev/null | awk -v object="$1" '$2 ~ /^[TtWwi]$/ { print object, $2, $3 }'; }
    for build in $(cat); do
      for archive in $build/lib/*.a; do list $archive $archive; done
      for object in $(ls $build/bin/endpoint $build/lib/libquiclab_*.so $build/lib/*/*quiclab*.so 2>/dev/null); do
        list $object $object
        for shared in $(ldd $object | grep -o '/[^ ]*'); do list $(realpath $shared) --dynamic $shared; done
      done
    done | sort -u
    awk '$2 ~ /^[Tt]$/ { print "[kernel.kallsyms]", $2, $3 }' /proc/kallsyms
    echo "[vdso] T __vdso_clock_gettime"
"""


def test_every_rule_can_match(lab, every_build, monkeypatch):
    # The host's own c++filt decides how a Rust function is spelled.
    monkeypatch.setattr(folding, "run", lambda *argv, stdin: lab.ssh(SERVER, shlex.join(argv), stdin))
    folded, archives = folding.Folded(), {}
    functions = lab.ssh(SERVER, FUNCTIONS, "\n".join(every_build.prefixes))
    for path, kind, symbol in map(str.split, functions.splitlines()):
        if archive := re.search(r"(\w+)\.a$", path):
            archives |= {symbol: archive[1]} if kind in "Tt" else {}
        else:
            folded.weights[(folding._frame(f"\t0 {symbol} ({path})"),)] = 1
    frames = [line.rpartition(" ")[0] for line in folding.text(folded, archives).splitlines()]
    assert [each for each in frames if "$LT$" in each] == []

    rules = built_in()
    patterns = [each for key in ("within", "own", "libraries") for listed in rules[key].values() for each in listed]
    patterns += [*rules["helpers"], *(each for entry in rules["shared"] for each in entry["symbols"])]
    assert [each for each in patterns if not any(map(re.compile(fnmatch.translate(each)).match, frames))] == []
