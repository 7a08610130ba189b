"""The experiment that tries each thing that a user's stack says it can do."""

from __future__ import annotations

from ...module_utils.model.axes import AXES
from ...module_utils.model.measures import MEASURES
from . import stacks, variables
from .experiment import Experiment, Values

NAME = "check_stack"
# By protocol, a built-in stack that checks everything its peer does.
_WITNESSES = {"h3": "quiche", "hq-interop": "msquic", "http/1.1": "openssl"}


def parts(name: str) -> list[Experiment]:
    stack = stacks.KNOWN[name]
    supports = {axis: variables.parse(axis, list(words)) for axis, words in stack.supports.items()}
    base: Values = {
        axis: [default if (default := AXES[axis].default) in values else values[0]] for axis, values in supports.items()
    }
    alone = {**base, "impl": [name], "reps": 1, "reference": {}}
    witness = _WITNESSES.get(stack.alpn)
    mixed = [{"impl": [f"{name}:{witness}", f"{witness}:{name}"]}] if witness else []
    each = [{axis: values} for axis, values in supports.items()]
    texts = {"title": f"Does {stack.label} do what its file says?"}
    return [
        Experiment(
            NAME,
            measure,
            texts,
            {**alone, "size": [measure.check_size], "sweeps": [{}, *([] if measure.transfers else each), *mixed]},
        )
        for measure in MEASURES.values()
    ]
