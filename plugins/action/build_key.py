from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any, ClassVar

from ansible import constants
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.yaml import yaml_load

from ..module_utils.model.axes import PINNED
from ..module_utils.model.errors import UserError
from ..module_utils.model.records import build_name
from ..plugin_utils import paths
from ..plugin_utils.action import Action
from ..plugin_utils.builds import compiler_caches, endpoints, recipe, trees, work_files


class ActionModule(Action):
    arguments: ClassVar = {
        "recipe": {"type": "dict", "required": True},
        "flavor": {"type": "str", "choices": list(recipe.FLAGS), "default": "generic"},
        "platform": {"type": "dict"},
        "prefixes": {"type": "list", "elements": "str", "default": []},
        "earlier": {"type": "dict", "default": {}},
        "variant": {"type": "str", "default": PINNED},
        "sources": {"type": "dict", "default": {}},
        "compared": {"type": "list", "elements": "str", "default": []},
        "traits": {"type": "list", "elements": "str", "default": []},
        "cache": {"type": "path"},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        self._validate_role_arguments(task_vars)
        platform, prefixes = args["platform"], args["prefixes"]
        if platform is None:
            platform, prefixes = self._describe_host(task_vars)
        wanted, tree = args["recipe"], None
        if source := args["sources"].get(wanted.get("component")):
            tree = trees.path(source["sha256"])
            wanted = recipe.moved(wanted, source["sha256"], trees.members(tree))
        if self._is_compared(args):
            wanted = recipe.for_comparison(wanted, args["traits"])
        if "endpoint" in wanted:
            wanted = endpoints.with_commands(wanted)
        contents = work_files.collect(wanted)
        inputs_of_key = (contents, args["flavor"], platform, args["earlier"], args["variant"])
        build = recipe.identify(recipe.with_parts_for(wanted, args["traits"]), *inputs_of_key)
        if not build["compared"]:
            build = _part_or_whole(build, recipe.identify(wanted, *inputs_of_key), prefixes, args["cache"])
        inputs = []
        if tree:
            inputs.append({"src": str(tree), "directory": "tree"})
        if contents:
            inputs.append({"src": _pack(contents), "directory": "."})
        provided = [earlier["prefix"] for earlier in args["earlier"].values() if not earlier.get("broken")]
        patching = [*wanted.get("tree", {}).get("arrange", []), *recipe.patching(wanted)]
        if build["compared"]:
            patching += [compiler_caches.LIST_ASSEMBLER_INPUTS, compiler_caches.RENEW_RUST_SOURCES]
        return {
            **build,
            "host": task_vars["inventory_hostname"],
            "on_host": build["prefix"] in prefixes + provided,
            "inputs": inputs,
            "packages": wanted.get("packages") or [],
            "patching": patching,
            "needs_package": recipe.needs_package(wanted),
            "optional_patches": wanted.get("optional_patches", []),
            "steps": [["rm", "--recursive", "--force", "$PREFIX"], *wanted["steps"]],
            "checks": wanted.get("checks") or [],
        }

    def _is_compared(self, args: dict[str, Any]) -> bool:
        """A build also counts as compared if it needs a compared library, since its patches may need the library's."""
        needs = (build_name(name, args["flavor"], args["variant"]) for name in args["recipe"].get("needs") or [])
        return args["recipe"].get("component") in args["compared"] or any(
            args["earlier"].get(name, {}).get("compared") for name in needs
        )

    def _describe_host(self, task_vars: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """Ask the host for its platform and builds. As a task, this would cost every build of a run a skipped task."""
        described = self._execute_module("quiclab.testbed.host_info", module_args={}, task_vars=task_vars)
        if described.get("failed"):
            raise UserError(f"Cannot describe the host: {described['msg']} {described.get('module_stderr', '')}")
        return described["host"], described["prefixes"]

    def _validate_role_arguments(self, task_vars: dict[str, Any]) -> None:
        """Validate the build role's arguments. Callers turn Ansible's validation off, as it costs each build a task."""
        specs = yaml_load((paths.COLLECTION / "roles/build/meta/argument_specs.yml").read_text())
        options = specs["argument_specs"]["main"]["options"]
        given = {name: self._templar.template(task_vars[name]) for name in options if name in task_vars}
        if errors := ArgumentSpecValidator(options).validate(given).error_messages:
            raise UserError(f"The build role's arguments are wrong: {'; '.join(errors)}")


def _pack(contents: dict[str, bytes]) -> str:
    """Pack the files now, so that the host compiles what was hashed. Ansible removes the archive when it exits."""
    handle, archive = tempfile.mkstemp(suffix=".tar", dir=constants.DEFAULT_LOCAL_TMP)
    os.close(handle)
    work_files.pack(contents, Path(archive))
    return archive


def _part_or_whole(
    part: dict[str, Any], whole: dict[str, Any], prefixes: list[str], cache: str | None
) -> dict[str, Any]:
    """Only the first plan compiles a part. A plan that needs more gets the whole, so that there is no third build."""
    cached = [path.name for path in Path(cache).glob(f"{part['name']}-*.tar.gz")] if cache else []
    if part["prefix"] in prefixes or f"{part['name']}-{part['key']}.tar.gz" in cached:
        return part
    if cached or whole["prefix"] in prefixes:
        return whole
    return part
