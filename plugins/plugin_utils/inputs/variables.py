"""The short names that say what to measure: their parsers and their defaults."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils.model import values
from ...module_utils.model.offloads import OFFLOADS
from .. import paths
from ..errors import UserError, suggestion
from . import links, readings, sources, stacks

MAX_CELLS = 10_000
MAX_TRIALS = 1_000_000


@functools.cache
def catalogue(kind: str) -> dict[str, dict[str, Any]]:
    """Return the entries for `kem`, `sig` or `cipher` by name."""
    return {entry["name"]: entry for entry in paths.data("algorithms")[kind]}


def releases() -> list[str]:
    entries = [*catalogue("kem").values(), *catalogue("sig").values()]
    return list(dict.fromkeys(release for entry in entries for release in entry.get("releases", [])))


@dataclass(frozen=True)
class Axis:
    parse: values.Parser
    default: Any
    everything: Collection[str] = ()
    """What `all` stands for."""
    labels: Collection[str] = ()


def _algorithm(kind: str, default: str) -> Axis:
    entries = catalogue(kind)
    aliases = {alias: name for name, entry in entries.items() for alias in [entry["label"], *entry.get("aliases", [])]}
    return Axis(values.choice(entries, aliases, "docs/algorithms.md"), default, list(entries), list(aliases))


def _impl(text: str) -> str:
    names = [values.choice(stacks.KNOWN)(part) for part in text.split(":")]
    if len(names) > 2:
        raise UserError(f"{text!r} is neither a stack nor CLIENT:SERVER.")
    return ":".join(dict.fromkeys(names))


def _pairs(text: str) -> list[str]:
    """In CLIENT:SERVER, `all` stands for every QUIC stack."""
    quic = [name for name, stack in stacks.KNOWN.items() if stack["transport"] == "udp"]
    sides = [quic if part.strip().lower() == "all" else [part] for part in text.split(":", 2)]
    return [_impl(":".join(pair)) for pair in itertools.product(*sides)]


def _offload(text: str) -> str:
    # YAML turns an unquoted `off` into false.
    named = {
        values.choice(["default", "none", *OFFLOADS], {"off": "none", "false": "none"})(p) for p in text.split("+")
    }
    if len(named) > 1 and not named <= set(OFFLOADS):
        raise UserError(f"in {text!r}, only features can be joined by +.")
    return "+".join(name for name in ["default", "none", *OFFLOADS] if name in named)


SIZES = ("size", "initial_size", "rcvbuf", "sndbuf", "mtu")
BUFFER = values.size(8 * 1024, 1 << 30)
DURATION = values.Quantity({"min": 60_000, "s": 1000, "ms": 1}, "60s", 10, 3_600_000)

AXES = {
    "impl": Axis(_impl, "quiche", stacks.KNOWN),
    "kem": _algorithm("kem", "x25519"),
    "sig": _algorithm("sig", "rsa2048"),
    "cipher": _algorithm("cipher", "aes128"),
    "liboqs": Axis(values.choice(["default", *releases()]), "default", releases()),
    "retry": Axis(values.switch, False),
    "initial_size": Axis(values.or_default(values.size(1200, 65536)), "default"),
    "size": Axis(values.size(1, 1 << 40), 1),
    "hp": Axis(values.choice(["default", "off", "aes", "chacha20"], {"false": "off"}), "default"),
    "mtu": Axis(values.size(1280, 65535), 1500),
    "offload": Axis(_offload, "default"),
    "rcvbuf": Axis(values.or_default(BUFFER), 6656 * 1024),
    "sndbuf": Axis(values.or_default(BUFFER), "default"),
    "io": Axis(values.choice(["batched", "plain"]), "batched"),
    "cc": Axis(values.choice(["cubic", "reno", "bbr"]), "cubic"),
    "aes_ni": Axis(values.switch, True),
    "build": Axis(values.choice(["generic", "native"]), "generic"),
    "link": Axis(values.choice(paths.data("links")), "direct", list(paths.data("links"))),
    **{part: Axis(values.or_default(parse), "default") for part, parse in links.PARTS.items()},
    "chain": Axis(values.count(1, 8), 1),
    "flush": Axis(values.choice(["default", "early"]), "default"),
    "initcwnd": Axis(values.or_default(values.count(2, 1000)), "default"),
    "duration": Axis(values.or_default(DURATION), "default"),
    "variant": Axis(sources.variant, sources.PINNED),
}


def _reference(text: str) -> dict[str, Any]:
    if values.letters(text) == "none":
        return {}
    reference = {}
    for item in values.split(text):
        name, colon, value = (part.strip() for part in item.partition(":"))
        if not colon or name.lower() not in AXES:
            raise UserError(f"{item!r} is neither AXIS:VALUE, as in cipher:aes128, nor none.{suggestion(name, AXES)}")
        reference[name.lower()] = one(name.lower(), value)
    return reference


SETTINGS: dict[str, values.Parser] = {
    "reps": values.count(1, MAX_TRIALS),
    "seed": values.count(0, 2**53),
    "deadline": values.seconds,
    "min_ok": values.share,
    "reference": _reference,
    "warmup": values.switch,
    "capture": values.switch,
    "qlog": values.switch,
    "perf": values.switch,
    "dry_run": values.switch,
    "scale": values.choice(["quick", "paper"]),
    "pairs": values.choice(["share", "repeat"]),
    "sources": sources.parse,
    "stacks": lambda text: [values.path(item) for item in values.split(text)],
    "output": values.path,
}


def defaults(measure: str) -> dict[str, Any]:
    """Return a list of one value for each axis, and the value of each setting that has a fixed default."""
    handshake = measure == "handshake"
    return {
        **{name: [axis.default] for name, axis in AXES.items()},
        "size": [1 if handshake else 1 << 30],
        "reps": 25,
        "warmup": True,
        "capture": handshake,
        "qlog": False,
        "perf": False,
        "dry_run": False,
        "scale": "quick",
        "pairs": "share",
    }


def parse(name: str, texts: Sequence[str]) -> Any:
    """Return an axis's distinct values as a list, or a setting's value. `texts` are the items of a YAML list."""
    try:
        if not texts:
            raise UserError("the list is empty.")
        if name in SETTINGS:
            return SETTINGS[name](",".join(texts))
        return list(dict.fromkeys(value for text in texts for value in _listed(name, text)))
    except UserError as error:
        raise UserError(f"{name}: {error}") from None


def _listed(name: str, text: str) -> Iterator[Any]:
    axis = AXES[name]
    readings.check_commas(axis.parse, text)
    for item in (word for each in values.split(text) for word in readings.names(axis.parse, each, axis.labels)):
        try:
            if axis.everything and item.lower() == "all":
                yield from axis.everything
            else:
                yield from _pairs(item) if name == "impl" else [axis.parse(item)]
        except UserError:
            if owners := _owners(item, name):
                raise UserError(f"{item!r} is a value of {' or '.join(owners)}. Give {owners[0]}={item}.") from None
            raise


def _owners(item: str, mistaken: str) -> list[str]:
    """Return the other axes that have this value. A number, a switch or `default` is no sign of one."""
    if not re.search("[a-z%]", item.lower()) or item.lower() == "default" or readings.reads(values.switch, item):
        return []
    owners = [name for name, axis in AXES.items() if name != "variant" and readings.reads(axis.parse, item)]
    # For an axis of sizes or times, one that is out of range stays just that.
    kin = next((kind for kind in ((*SIZES, "rate"), ("rtt", "duration")) if mistaken in kind), ())
    return [name for name in owners if name != mistaken and name not in kin and name not in SIZES[1:]]


def one(name: str, value: object) -> Any:
    """Return the one value that a role was given for an axis."""
    parsed = [AXES[name].default] if value is None else parse(name, [str(value)])
    if len(parsed) != 1:
        raise UserError(f"{name}: give one value, not {value!r}.")
    return parsed[0]


def spelled(name: str, value: Any) -> str:
    """Return an axis's value or a setting as a user would type it."""
    if name == "reference":
        return ",".join(f"{axis}:{spelled(axis, each)}" for axis, each in value.items()) or "none"
    if name in SIZES[:-1] and isinstance(value, int):
        return values.spelled_size(value)
    if name in ("deadline", "min_ok"):
        return f"{value:g}s" if name == "deadline" else f"{value * 100:g}%"
    return stacks.text(value)
