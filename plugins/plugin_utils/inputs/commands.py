"""Reads the commands of a stack's file. No shell runs them, so what only a shell understands is refused."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from itertools import pairwise

import yaml

from ...module_utils.model.stacks import Command
from .nodes import LineError, items, prose, typed_lines

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""", re.DOTALL)
_OPERATOR = re.compile(r"&&|\|\||[|<>;&`]|\$\(")
_OPERATOR_AS_ARGUMENT = re.compile(r"[0-9&]?>|<|(&&?|\|\|?|;)$")
# A line that begins with an option or a quotation continues the command before it.
_CONTINUATION = re.compile(r"""[-'"]""")


def single(name: str, node: yaml.Node) -> Command:
    """Return the one command that a key such as `client` holds."""
    found = _commands(name, node)
    if len(found) > 1:
        raise LineError(
            node,
            f"{name}: these lines can be one command or {len(found)}. End each but the last with \\ for one, "
            "or put several in sh -c '... && ...'.",
        )
    return found[0]


def steps(name: str, node: yaml.Node) -> list[Command]:
    """Return the steps of a build. Each item of a list is a command, and so is each line of a block."""
    if isinstance(node, yaml.ScalarNode) and node.style in (None, ">") and len(lines := _as_typed(node)) > 1:
        raise LineError(
            node,
            f"{name}: YAML joins these lines into `{node.value.strip()}`. Write that on one line for one command, "
            f"or [{', '.join(lines)}] for {len(lines)}.",
        )
    return [command for item in items(node) for command in _commands(name, item)]


def hooks(name: str, node: yaml.Node) -> list[Command]:
    """Return the commands of `before` or `after`. A flat list is the arguments of one command."""
    parts = items(node)
    if not parts:
        raise LineError(node, f"{name}: the command is empty.")
    if not isinstance(node, yaml.SequenceNode):
        return steps(name, node)
    if any(isinstance(part, yaml.SequenceNode) for part in parts) or " " in prose(name, parts[0]):
        return steps(name, node)
    words = [prose(name, part) for part in parts]
    quoted = [word for word, part in zip(words, parts) if node.flow_style and getattr(part, "style", None)]
    if why := two_readings(words, one_a_line=not node.flow_style, quoted=quoted):
        raise LineError(node, f"{name}: {why}")
    return _commands(name, node)


def two_readings(words: Sequence[str], one_a_line: bool = False, quoted: Sequence[str] = ()) -> str | None:
    """Return what to write instead, if a list of arguments looks like a list of commands."""
    bare = one_a_line and not any(word.startswith("-") for word in words)
    for before, word in pairwise(words):
        if word[:1].isalpha() and not before.startswith("-") and word not in quoted and (bare or " " in word):
            several = ", ".join(f"[{', '.join(command.split())}]" for command in words)
            return f"this can be one command or more. Write [[{', '.join(words)}]] for one, or [{several}] for more."
    return None


def _as_typed(node: yaml.Node) -> list[str]:
    """Return the commands that the lines of a scalar would be, had YAML not joined them."""
    typed = str(node.start_mark.buffer)[node.start_mark.pointer : node.end_mark.pointer]
    return _lines(typed.partition("\n")[2] if getattr(node, "style", None) else typed)


def _lines(text: str) -> list[str]:
    found: list[str] = []
    for line in map(str.strip, re.sub(r"\\\r?\n", " ", text).splitlines()):
        if found and (_CONTINUATION.match(line) or re.search("['\"]", _QUOTED.sub("", found[-1]))):
            found[-1] += "\n" + line
        elif line and not line.startswith("#"):
            found.append(line)
    return found


def _commands(name: str, node: yaml.Node) -> list[Command]:
    for item in items(node):
        _check_indents(name, item)
    if isinstance(node, yaml.ScalarNode):
        found = [_split(name, node, line) for line in _lines(node.value)]
    else:
        found = [[prose(name, item) for item in items(node)]]
        for before, word in pairwise(found[0]):
            if (operator := _OPERATOR_AS_ARGUMENT.match(word)) and before != "-c" and "-exec" not in found[0]:
                raise _no_shell(name, node, operator[0])
    if not found or not all(found):
        raise LineError(node, f"{name}: the command is empty.")
    if program := next((command[0] for command in found if command[0].startswith("-")), None):
        raise LineError(
            node, f"{name}: {program!r} is not a program. For an item of a list, put a space after the dash."
        )
    return found


def _check_indents(name: str, node: yaml.Node) -> None:
    """YAML takes an item that is indented further than the one before it for more of that one's text."""
    if isinstance(node, yaml.ScalarNode) and not node.style:
        line = next((line for line in typed_lines(node)[1:] if line.startswith("- ")), None)
        if line:
            raise LineError(
                node,
                f"{name}: YAML joins `{line}` to the line before it. Indent the dashes of a list alike, or write one "
                "command on one line.",
            )


def _split(name: str, node: yaml.Node, line: str) -> Command:
    bare = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), line)
    if comment := re.search(r"\s#", bare):
        line, bare = line[: comment.start()], bare[: comment.start()]
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise LineError(node, error) from None
    if operator := _OPERATOR.search(bare):
        raise _no_shell(name, node, operator[0])
    return words


def _no_shell(name: str, node: yaml.Node, operator: str) -> LineError:
    way_out = "Use sh -c '...', or quote it to pass it on as text."
    return LineError(node, f"{name}: no shell runs this, so {operator} has no effect. {way_out}")
