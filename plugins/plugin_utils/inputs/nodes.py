"""Reads YAML as nodes, not as values.

Every scalar stays the text that was typed (`off` is no boolean, 0.10 no float), a repeated key is seen, and every
message has its line.
"""

from __future__ import annotations

import codecs
import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml

from ...module_utils.model import limits
from ...module_utils.model.errors import UserError, suggestion
from ...module_utils.model.yaml_bounds import Bounded

_MERGE = "tag:yaml.org,2002:merge"
_ANCHOR_AND_TAG = re.compile(r"^(?:[&!]\S*\s+(?:#.*\s+)*)+")


class _Loader(Bounded, yaml.SafeLoader):
    pass


class LineError(Exception):
    def __init__(self, node: yaml.Node, message: object) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {message}")


@contextlib.contextmanager
def errors_of(name: object) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one message that begins with its name."""
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        context = f", {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        way_out = " Indent with spaces, and not with tabs." if "'\\t'" in str(error.problem) else ""
        raise UserError(f"{name}: line {line}: this is not YAML: {error.problem}{context}.{way_out}") from None
    except limits.LimitError:
        raise
    except (LineError, UserError, OSError, RecursionError, yaml.YAMLError) as error:
        raise UserError(f"{name}: {error}") from None


def documents(path: Path) -> list[yaml.Node]:
    """Return the file's documents that are not empty."""
    return composed(text_of(path))


def text_of(path: Path) -> str:
    return _decode(limits.YAML.read(path))


def composed(text: str) -> list[yaml.Node]:
    """Return the documents of a text that are not empty."""
    return [node for node in yaml.compose_all(text, _Loader) if node.value != ""]


def _decode(content: bytes) -> str:
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UserError(f"line {line}: this is not UTF-8. Save the file as UTF-8.") from None
    # A no-break space looks like a space in every editor, and YAML takes it for a letter.
    text = text.replace("\u00a0", " ")
    if control := yaml.reader.Reader.NON_PRINTABLE.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise UserError(f"line {line}: the control character {control[0]!r} is not allowed in YAML.")
    return text


def _name(key: yaml.Node) -> str:
    if not isinstance(key, yaml.ScalarNode):
        raise LineError(key, "a key must be a name, and this is a list or a mapping.")
    return str(key.value).strip().lower().replace("-", "_")


def pairs(node: yaml.Node) -> list[tuple[yaml.Node, yaml.Node]]:
    """Return a mapping's keys and values, with those that `<<` merges in and that it does not have itself."""
    sources = [source for key, value in node.value if key.tag == _MERGE for source in items(value)]
    # The node is changed in place, so that a mapping is worked out once however often it is named.
    node.value = own = [(key, value) for key, value in node.value if key.tag != _MERGE]
    merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    for source in sources:
        if not isinstance(source, yaml.MappingNode):
            raise LineError(source, "<< takes a mapping, or a list of them.")
        for key, value in pairs(source):
            merged.setdefault(_name(key), (key, value))
    taken = {_name(key) for key, __ in own}
    node.value = [*(pair for name, pair in merged.items() if name not in taken), *own]
    return list(node.value)


def mapping(node: yaml.Node, known: Iterable[str] | None, page: str = "docs/experiments.md") -> dict[str, yaml.Node]:
    """Return the values by key in lower case. `known` is None where any key will do."""
    if not isinstance(node, yaml.MappingNode):
        raise LineError(node, "expected `name: value` here, with a space after the colon.")
    known, found = None if known is None else list(known), {}
    for key, value in pairs(node):
        name = _name(key)
        if key.value.startswith("-"):
            raise LineError(key, f"{key.value!r} is not a key. For an item of a list, put a space after the dash.")
        if known is not None and name not in known:
            raise LineError(key, f"unknown key {key.value!r}.{suggestion(name, known)} All keys: {page}")
        if name in found:
            raise LineError(key, f"{name} is given twice. To sweep it, give it once with a list.")
        found[name] = value
    return found


def items(node: yaml.Node) -> list[yaml.Node]:
    """Return the items of a list. Any other node counts as a list of one."""
    return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]


def prose(name: str, node: yaml.Node) -> str:
    """Return a text that may go on over several lines, as YAML joins them."""
    if not isinstance(node, yaml.ScalarNode):
        raise LineError(node, f"{name}: expected a value here.")
    return str(node.value)


def scalar(name: str, node: yaml.Node) -> str:
    """Return a name, a number or a place. Lines that YAML would join may be a list, unless a comma ends each."""
    text, lines = prose(name, node), typed_lines(node)
    if not all(line.endswith(",") for line in lines[:-1]):
        listed = ", ".join(re.sub(r"^-\s*|,$", "", line) for line in lines)
        raise LineError(
            node,
            f"{name}: YAML joins these lines into `{' '.join(text.split())}`. Write one value on one line, or "
            f"[{listed}] where a list is meant. In a list with dashes, put a space after each dash.",
        )
    return text.rstrip("\n") if _is_block(node) else text


def with_line_breaks(name: str, node: yaml.Node) -> str:
    """Return an axis's values with the line breaks that YAML drops, since those tell a list from one name."""
    text, lines = prose(name, node), typed_lines(node)
    return "\n".join(lines) if len(lines) > 1 else text


def typed_lines(node: yaml.Node) -> list[str]:
    """Return the lines of a scalar. One in quotes counts as a single line, because its writer marked its ends."""
    if not isinstance(node, yaml.ScalarNode) or node.style in ("'", '"') or node.start_mark.line == node.end_mark.line:
        return [node.value]
    typed = str(node.start_mark.buffer)[node.start_mark.pointer : node.end_mark.pointer]
    typed = _ANCHOR_AND_TAG.sub("", typed)
    if _is_block(node):
        typed = typed.partition("\n")[2]
    return [line.strip() for line in typed.splitlines() if line.strip()]


def _is_block(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.style in ("|", ">")
