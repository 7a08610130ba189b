from __future__ import annotations

import contextlib
import hashlib
import json
import shlex
import time
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils import bridge
from ..module_utils.host import PREFIX, read_json
from ..module_utils.model.files import write_json
from ..plugin_utils import paths
from ..plugin_utils.action import Action
from ..plugin_utils.plan.needs import Needs

_FACTS = ("base_host", "build_installed", "certs_directories")
_NOT_PROVISIONING = ("_analysis", "_measure", "_nightly", "lab", "tuning")
_KEPT_SECONDS = 30 * 86400


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        if args["key"]:
            facts = {name: task_vars[name] for name in _FACTS}
            if not any(build["broken"] for build in facts["build_installed"].values()):
                _write(_entry_path(args["key"]), {"host": self._state(task_vars), "facts": facts})
            return {}
        # A profile is never cached, because a sysctl can change whether perf may sample.
        key = None if args["step"]["perf"] else self._key(args["step"], task_vars)
        entry = read_json(_entry_path(key)) if key else None
        if entry and entry["host"] == self._state(task_vars):
            return {"key": key, "facts": entry["facts"]}
        return {"key": key, "facts": None}

    def _key(self, step: Mapping[str, Any], task_vars: Mapping[str, Any]) -> str | None:
        roles = [path.name.lstrip("_") for path in paths.ROLES.iterdir() if path.name not in _NOT_PROVISIONING]
        prefixes = tuple(f"{name}_" for name in ("quiclab", "perf", *roles))
        try:
            given = {name: self._templar.template(task_vars[name]) for name in task_vars if name.startswith(prefixes)}
        except AnsibleError:
            # A variable that uses a role's own variables has a value only inside that role.
            return None
        own = (path for folder in ("files", "plugins", "roles") for path in (paths.COLLECTION / folder).rglob("*"))
        files = sorted((str(path), path.lstat().st_ctime_ns) for path in own if _is_source(path))
        needs = [step.get(field.name) for field in fields(Needs)]
        # The hosts share their certificates.
        return _hash([task_vars["inventory_hostname"], task_vars["ansible_play_batch"], needs, given, files])

    def _state(self, task_vars: Mapping[str, Any]) -> str:
        commands = [
            "cat /proc/sys/kernel/random/boot_id",
            "stat --format=%z /var/lib/dpkg/status",
            *self._link_commands(task_vars),
            f"stat --format='%n %z' {PREFIX}/builds/*/.installed",
            # The links lead to a browser's programs, which may be outside the prefix.
            f"find -L {PREFIX}/browsers -type f -printf '%p %C@\\n'",
            f"find {PREFIX}/certs -type f -exec sha256sum {{}} +",
        ]
        output = self._low_level_execute_command("; ".join(commands), executable="/bin/sh")
        return _hash([output["rc"], output["stdout"]])

    def _link_commands(self, task_vars: Mapping[str, Any]) -> list[str]:
        """Return the commands that show what provisioning has done to the test link."""
        if "middle" in task_vars["group_names"]:
            ports = f"/sys/class/net/{bridge.NAME}/brif"
            return [f"grep --with-filename . /sys/class/net/{bridge.NAME}/flags {ports}/*/state"]
        interface = shlex.quote(str(self._templar.template(task_vars["quiclab_interface"])))
        return [
            f"/sbin/ip -4 -brief address show dev {interface} up",
            f"/sbin/ip -6 -brief address show dev {interface} up scope global",
        ]


def _is_source(path: Path) -> bool:
    return "__pycache__" not in path.parts and not path.is_dir()


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


def _entry_path(key: str) -> Path:
    return paths.cache() / "provisioned" / f"{key}.json"


def _write(path: Path, entry: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    for other in path.parent.glob("*.json"):
        with contextlib.suppress(FileNotFoundError):
            if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                other.unlink()
    write_json(path, entry)
