from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any, ClassVar

from ansible import constants

from ..plugin_utils import recipe, trees
from ..plugin_utils.action import ControllerAction
from ..plugin_utils.plan.sources import PINNED


class ActionModule(ControllerAction):
    arguments: ClassVar = {
        "recipe": {"type": "dict", "required": True},
        "flavor": {"type": "str", "choices": list(recipe.FLAGS), "default": "generic"},
        "platform": {"type": "dict", "required": True},
        "prefixes": {"type": "list", "elements": "str", "default": []},
        "earlier": {"type": "dict", "default": {}},
        "variant": {"type": "str", "default": PINNED},
        "sources": {"type": "dict", "default": {}},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        wanted, tree = args["recipe"], None
        if source := args["sources"].get(wanted.get("component")):
            tree = trees.path(source["sha256"])
            wanted = recipe.moved(wanted, source["sha256"], trees.members(tree))
        contents = recipe.inputs(wanted)
        build = recipe.identify(wanted, contents, args["flavor"], args["platform"], args["earlier"], args["variant"])
        # Packed now, so that what is compiled is what was hashed. Ansible removes the directory when it exits.
        handle, inputs = tempfile.mkstemp(suffix=".tar", dir=constants.DEFAULT_LOCAL_TMP)
        os.close(handle)
        recipe.pack(contents, Path(inputs))
        provided = [each["prefix"] for each in args["earlier"].values() if not each.get("broken")]
        return {
            **build,
            "on_host": build["prefix"] in args["prefixes"] + provided,
            "inputs": inputs if contents else None,
            "tree": tree and str(tree),
            "packages": wanted.get("packages") or [],
            "patching": [*wanted.get("tree", {}).get("arrange", []), *recipe.patching(wanted)],
            "steps": wanted["steps"],
        }
