"""How ansible-playbook was called: its -e variables and its inventory.

Ansible has no public way to tell -e variables from others, so all use of its internals is kept here.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleError
from ansible.module_utils.common.json import get_encoder
from ansible.parsing.vault import is_encrypted_file
from ansible.vars.plugins import get_vars_from_inventory_sources

from ...module_utils.model.errors import UserError

# A scheduled job repeats these options. They are listed by their names in Ansible's parser.
_OPTIONS = {
    "remote_user": "--user",
    "private_key_file": "--private-key",
    "connection": "--connection",
    "timeout": "--timeout",
    "forks": "--forks",
    "become_method": "--become-method",
    "become_user": "--become-user",
    "connection_password_file": "--connection-password-file",
    "become_password_file": "--become-password-file",
    "vault_password_files": "--vault-password-file",
    "vault_ids": "--vault-id",
    **{
        f"{name}_args": f"--{name.replace('_', '-')}-args"
        for name in ("ssh_common", "ssh_extra", "scp_extra", "sftp_extra")
    },
}
# These options prompt at the terminal. Each is listed with the option to give instead.
_PROMPTS = {
    "ask_pass": ("-k", "--connection-password-file"),
    "become_ask_pass": ("-K", "--become-password-file"),
    "ask_vault_pass": ("--ask-vault-pass", "--vault-password-file"),
}
# A scheduled job keeps these environment variables. SSH_AUTH_SOCK is left out, since its agent ends with the login.
_KEPT_VARIABLES = re.compile(
    r"ANSIBLE_\w+|XDG_CACHE_HOME|PATH|HOME|GIT_SSH\w*|GIT_SSL_\w+|PIP_\w+|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE"
    r"|(?i:(https?|ftp|all|no)_proxy)"
)
# A script may read the vault's password from such a variable. It is never stored, since it would open the vault.
_VAULT_PASSWORD = re.compile(r"ANSIBLE_\w*VAULT\w*_(PASS|PASSWD|PASSWORD|PASSPHRASE|PW|KEY|SECRET)")
_ENVIRONMENT_LOOKUP = re.compile(r"""\(\s*\\?["'](?:ansible\.builtin\.)?env\\?["']\s*,\s*\\?["'](\w+)""")
_OF_THE_SCHEDULE = ("nightly_state", "nightly_time")


def _options_to_repeat() -> list[str]:
    given = context.CLIARGS
    for name, (option, instead) in _PROMPTS.items():
        if given.get(name):
            raise UserError(f"{option}: nobody types a password for a scheduled night. Give {instead} FILE.")
    if any(vault_id.rpartition("@")[2].startswith("prompt") for vault_id in given.get("vault_ids") or []):
        raise UserError("--vault-id: nobody answers a prompt for a scheduled night. Give --vault-id LABEL@FILE.")
    return _connection_options()


def _connection_options() -> list[str]:
    given = context.CLIARGS
    words = ["--become"] if given.get("become") else []
    for name, option in _OPTIONS.items():
        values = given.get(name) if isinstance(given.get(name), (list, tuple)) else [given.get(name)]
        words += [f"{option}={value}" for value in values if value]
    return words


class Invocation:
    def __init__(self, task: Any, loader: Any, task_vars: Mapping[str, Any]) -> None:
        self._manager = task.get_variable_manager()
        self._inventory = self._manager._inventory
        self._loader = loader
        self._task_vars = task_vars

    @property
    def extra_vars(self) -> Mapping[str, Any]:
        return dict(self._manager.extra_vars)

    @property
    def inventory_named(self) -> bool:
        __, origin = constants.config.get_config_value_and_origin("DEFAULT_HOST_LIST")
        return (
            origin.startswith("env")
            or list(context.CLIARGS["inventory"]) != list(constants.DEFAULT_HOST_LIST)
            or any(re.match(r"-v*i|--inv", argument) for argument in sys.argv[1:])
        )

    def inventory_options(self) -> list[str]:
        if not self.inventory_named:
            return []
        return [f"--inventory={source}" for source in self._task_vars["ansible_inventory_sources"]]

    def program_and_hosts(self) -> list[str]:
        """Return the start of a command that reaches the same hosts from a terminal."""
        prompts = [option for name, (option, __) in _PROMPTS.items() if context.CLIARGS.get(name)]
        program = os.environ.get("QUICLAB_PLAY") or str(Path(sys.argv[0]).absolute())
        return [program, *self.inventory_options(), *_connection_options(), *prompts]

    def to_repeat(self) -> dict[str, Any]:
        """Return what another process needs to call ansible-playbook as this one was called."""
        options = _options_to_repeat()
        options += [f"--extra-vars=@{path}" for path in self._vault_files()]
        looked_up = _ENVIRONMENT_LOOKUP.findall(self.variables_to_store())
        environment = {
            name: value
            for name, value in os.environ.items()
            if (_KEPT_VARIABLES.fullmatch(name) or name in looked_up) and not _VAULT_PASSWORD.fullmatch(name)
        }
        if config := self._task_vars.get("ansible_config_file"):
            environment["ANSIBLE_CONFIG"] = config
        return {
            "directory": str(Path.cwd()),
            "environment": {**environment, "LC_ALL": "C.UTF-8"},
            "argv": [str(Path(sys.argv[0]).absolute()), *self.inventory_options(), *options],
        }

    def _vault_files(self) -> list[str]:
        """Return the files of -e @FILE that are encrypted as a whole."""
        found = []
        for option in context.CLIARGS.get("extra_vars") or ():
            if option.startswith("@"):
                path = Path(self._loader.path_dwim(option[1:]))
                # A pipe has been read already, and whether it was a vault cannot be told.
                if not path.is_file():
                    raise UserError(f"-e {option}: a scheduled night cannot read a pipe again. Give a regular file.")
                with path.open("rb") as content:
                    if is_encrypted_file(content):
                        found.append(str(path))
        return found

    def variables_to_store(self) -> str:
        """Return the -e variables as JSON, without those that a job reads from their vault's file.

        An inline vault stays encrypted, and a template stays a template, since it may name a vaulted variable.
        """
        vaulted: dict[str, Any] = {}
        for path in self._vault_files():
            vaulted |= self._loader.load_from_file(path, trusted_as_template=True)
        if names := [name for name in _OF_THE_SCHEDULE if name in vaulted]:
            raise UserError(f"{names[0]}: each night reads the vault again, and does not take this. Give it with -e.")
        stored = {}
        for name, value in self.extra_vars.items():
            if name in _OF_THE_SCHEDULE or (name in vaulted and vaulted[name] == value):
                continue
            if isinstance(vaulted.get(name), Mapping) and constants.DEFAULT_HASH_BEHAVIOUR == "merge":
                raise UserError(f"{name}: Ansible has merged a vault's part into it. Put all of it into the vault.")
            stored[name] = value
        return json.dumps(stored, cls=get_encoder("legacy"), indent=4, sort_keys=True) + "\n"

    def check_vaults(self, used: Collection[str]) -> None:
        """Ansible opens an inline vault only when its value is needed, which a dry run would never show."""
        inventory = [item for given in self.inventory_variables() for item in given.items() if item[0] in used]
        for name, value in [*self.extra_vars.items(), *inventory]:
            try:
                json.dumps(value, cls=get_encoder("tagless"))
            except AnsibleError:
                raise UserError(f"{name}: its vault cannot be opened. Give --vault-password-file FILE.") from None

    def check_inventory_sources(self) -> None:
        """Ansible only warns of an inventory that it cannot read, and a run would go on to measure the lab."""
        parsed = self._inventory._inventory.processed_sources
        __, origin = constants.config.get_config_value_and_origin("DEFAULT_HOST_LIST")
        for source in self._task_vars["ansible_inventory_sources"]:
            path = Path(source)
            if path.is_file() and source not in parsed:
                raise UserError(f"-i: Ansible cannot read the inventory {source}. Its warnings above say why.")
            if not path.exists() and "," not in source and (self.inventory_named or origin != "default"):
                raise UserError(f"-i: there is no inventory {source}. Fix the path, or leave -i out to use the lab.")

    def inventory_variables(self) -> list[Mapping[str, Any]]:
        """Return the variables of every group and host as the inventory wrote them, without -e."""
        entities = [*self._inventory.groups.values(), *self._inventory.hosts.values()]
        sources = self._task_vars["ansible_inventory_sources"]
        return [
            *(entity.vars for entity in entities),
            *(get_vars_from_inventory_sources(self._loader, sources, [entity], "task") for entity in entities),
        ]

    def hosts(self, group: str) -> dict[str, Mapping[str, Any]]:
        return {name: self._task_vars["hostvars"][name] for name in self._task_vars["groups"].get(group, [])}
