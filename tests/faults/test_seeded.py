"""QUICLAB_FAULT_SEEDS repeats some, as in 17 or 0-35."""

import os
from random import Random

import pytest
from faults import KINDS, NEED_A_SLICE
from ordeal import MOMENTS, suffer

FIRST, _, LAST = os.environ.get("QUICLAB_FAULT_SEEDS", f"0-{6 * len(KINDS) - 1}").partition("-")


def drawn(seed):
    kind = list(KINDS)[seed % len(KINDS)]
    phase = "measuring" if kind in NEED_A_SLICE else Random(f"phase {seed}").choice([*MOMENTS, "measuring"])
    return pytest.param(seed, kind, phase, id=f"QUICLAB_FAULT_SEEDS={seed} {kind} while {phase}")


@pytest.mark.parametrize(("seed", "kind", "phase"), list(map(drawn, range(int(FIRST), int(LAST or FIRST) + 1))))
def test_resume_gives_a_complete_run(lab, record_property, seed, kind, phase):
    record_property("kind", kind)
    suffer(lab, KINDS[kind], phase, seed)
