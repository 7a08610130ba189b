from __future__ import annotations

import base64
import errno
import hashlib
import os
import shutil
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..module_utils.model.errors import UserError
from ..plugin_utils.action import Action


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        listed = self._execute_module(module_args=args, task_vars=task_vars)
        if listed.get("failed"):
            return dict(listed)
        top, changed = Path(args["dest"]).resolve(), False
        for file in listed["files"]:
            path = (top / file["name"]).resolve()
            if not path.is_relative_to(top):
                raise UserError(f"{file['name']} would lie outside {top}.")
            # After a power cut, the host may have less of a file than the controller has.
            if not path.exists() or path.stat().st_mtime_ns < file["modified_ns"]:
                self._fetch(f"{args['src']}/{file['name']}", file, path)
                changed = True
        return {"changed": changed}

    def _fetch(self, origin: str, file: Mapping[str, Any], path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        # sftp would not say that the disk is full.
        if shutil.disk_usage(path.parent).free < file["size"]:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
        partial = path.with_name(f".{path.name}.partial")
        try:
            if file["private"]:
                partial.unlink(missing_ok=True)
                partial.touch(mode=0o600)
            if "content" in file:
                partial.write_bytes(zlib.decompress(base64.b64decode(file["content"])))
            else:
                self._connection.fetch_file(origin, str(partial))
            with partial.open("rb") as arrived:
                if hashlib.file_digest(arrived, "sha256").hexdigest() != file["sha256"]:
                    raise UserError(f"{origin} did not arrive with the checksum that it has on the host.")
            os.utime(partial, ns=(file["modified_ns"], file["modified_ns"]))
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
