from __future__ import annotations

import hashlib
import os
import shlex
from pathlib import Path
from typing import Any, ClassVar

from ..module_utils.model.errors import UserError
from ..plugin_utils.action import Action


class ActionModule(Action):
    arguments: ClassVar = {
        "archive": {"type": "path", "required": True},
        "prefix": {"type": "str"},
        "work": {"type": "str"},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        archive, checksum = Path(args["archive"]), Path(f"{args['archive']}.sha256")
        if not args["prefix"]:
            intact = archive.exists() and checksum.exists() and checksum.read_text().strip() == _sha256(archive)
            return {"exists": archive.exists(), "intact": intact}
        made = self._execute_module(module_args=args, task_vars=task_vars)
        if made.get("failed"):
            return dict(made)
        archive.parent.mkdir(parents=True, exist_ok=True)
        partial = archive.with_name(f".{os.getpid()}.partial")
        try:
            self._connection.fetch_file(made["packed"], str(partial))
            if _sha256(partial) != made["sha256"]:
                raise UserError(f"{made['packed']} did not arrive with the checksum that it has on the host.")
            partial.replace(archive)
        finally:
            partial.unlink(missing_ok=True)
        checksum.write_text(f"{made['sha256']}\n")
        self._low_level_execute_command(shlex.join(["rm", "--force", made["packed"]]))
        return {"changed": True, "exists": True, "intact": True}


def _sha256(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
