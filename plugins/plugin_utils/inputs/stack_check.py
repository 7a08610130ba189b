"""The experiment that tries each thing that a user's stack says it can do."""

from __future__ import annotations

from ...module_utils.model.axes import AXES
from ...module_utils.model.measures import MEASURES, Measure
from . import stacks, variables
from .experiment import Experiment, Values

NAME = "check_stack"
# By protocol, a built-in stack that checks everything its peer does.
_WITNESSES = {"h3": "quiche", "hq-interop": "msquic", "http/1.1": "openssl"}


def parts(name: str) -> list[Experiment]:
    stack = stacks.KNOWN[name]
    supports = {axis: variables.parse(axis, list(words)) for axis, words in stack.supports.items()}
    witness = _WITNESSES.get(stack.alpn)
    mixed = [{"impl": [f"{name}:{witness}", f"{witness}:{name}"]}] if witness else []
    texts = {"title": f"Does {stack.label} do what its file says?"}

    def part(measure: Measure) -> Experiment:
        own = {axis: values for axis, values in supports.items() if axis not in measure.foreign_axes}
        base: Values = {
            axis: [default if (default := AXES[axis].default) in values else values[0]] for axis, values in own.items()
        }
        each = [{axis: values} for axis, values in own.items() if measure.one_handshake or axis in measure.own_axes]
        alone = {**base, "impl": [name], "reps": 1, "reference": {}, "size": [measure.check_size]}
        return Experiment(NAME, measure, texts, {**alone, "sweeps": [{}, *each, *mixed]})

    def is_within_reach(measure: Measure) -> bool:
        usual = (axis for axis in measure.own_axes if measure.own_axes[axis] != AXES[axis].when_absent)
        return all(stack.declares(AXES[axis]) for axis in usual)

    return [part(measure) for measure in MEASURES.values() if is_within_reach(measure)]
