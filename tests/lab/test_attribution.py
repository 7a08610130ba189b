"""Each rule that attributes a profile's samples can match a function of a built-in stack."""

import fnmatch
import re
import shlex

from ansible_collections.quiclab.testbed.plugins.module_utils.runner import folding
from quiclab_analysis.evidence.profile.rules import built_in
from testbed import SERVER

# This script lists each function that a stack's process can run, as its object file, its kind and its symbol.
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


def patterns_of(rules):
    patterns = list(rules["helpers"])
    for key in ("within", "own", "without_caller", "libraries"):
        for listed in rules[key].values():
            patterns += listed
    for entry in rules["shared"]:
        patterns += entry["symbols"]
    return patterns


def matches_any(pattern, frames):
    return any(map(re.compile(fnmatch.translate(pattern)).match, frames))


def test_every_rule_can_match(lab, every_build, monkeypatch):
    # The host's own c++filt decides how a Rust function is spelled.
    monkeypatch.setattr(folding, "run", lambda *argv, stdin: lab.ssh(SERVER, shlex.join(argv), stdin))
    folded, archives, of_nghttp2 = folding.Folded(), {}, set()
    functions = lab.ssh(SERVER, FUNCTIONS, "\n".join(every_build.prefixes))
    for path, kind, symbol in map(str.split, functions.splitlines()):
        archive = re.search(r"(\w+)\.a$", path)
        if not archive:
            folded.weights[(folding._frame(f"\t0 {symbol} ({path})"),)] = 1
        elif kind in "Tt":
            archives[symbol] = archive[1]
            if archive[1] == "libnghttp2":
                of_nghttp2.add(symbol)
    # Only libcurl's nghttp2 comes from that archive. The other stacks get theirs from Cargo.
    without_nghttp2 = {symbol: archive for symbol, archive in archives.items() if symbol not in of_nghttp2}
    lines = {line for named in (archives, without_nghttp2) for line in folding.text(folded, named).splitlines()}
    frames = [line.rpartition(" ")[0] for line in lines]
    assert [frame for frame in frames if "$LT$" in frame] == []
    assert [pattern for pattern in patterns_of(built_in()) if not matches_any(pattern, frames)] == []
