"""The model's errors."""

from ..module_utils.model.errors import UserError, suggestion

__all__ = ["UserError", "suggestion"]
