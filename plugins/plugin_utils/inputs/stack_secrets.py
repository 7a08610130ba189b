"""Gives a stored stack back the secrets that its record lacks."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ...module_utils.model import codec, redaction
from ...module_utils.model.errors import UserError
from ...module_utils.model.peers import StartedPeer
from ...module_utils.model.urls import HIDDEN
from . import stack_file


def restored(name: str, stack: StartedPeer) -> StartedPeer:
    """Read the commands from the stack's file again, if the record has hidden anything in them."""
    if not stack.file or HIDDEN not in str(_commands(stack)):
        return stack
    lack = f"the stored commands of {name} lack their secrets"
    if not Path(stack.file).exists():
        raise UserError(f"{stack.file} is gone, and {lack}. Put the file back.")
    __, current = stack_file.read(Path(stack.file))
    if _commands(redaction.of_stack(current)) != _commands(redaction.of_stack(stack)):
        raise UserError(f"{stack.file} has changed since the run began, and {lack}. Undo the change.")
    return replace(stack, **redaction.commands_of(current))


def _commands(stack: StartedPeer) -> object:
    return codec.dump(redaction.commands_of(stack))
