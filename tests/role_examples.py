"""The playbook in each role's README, and the inventories that they are written for."""

import json
import re

from shell import PLAY, ROOT, sh
from testbed import CLIENT, SERVER

EXAMPLES = {
    path.parent.name: re.search(r"(?s)## Example\s+```yaml\n(.*?)```", path.read_text())[1]
    for path in sorted(ROOT.glob("roles/*/README.md"))
}
WITHOUT_A_TESTBED = [role for role, text in EXAMPLES.items() if "hosts: builders" in text]


def inventory(lab, groups):
    login = {"ansible_user": "root", "ansible_ssh_args": f"-F {lab.ssh_config}"}
    path = lab.scratch() / "inventory.yml"
    path.write_text(json.dumps({"all": {"vars": login}, **{name: {"hosts": hosts} for name, hosts in groups.items()}}))
    return path


def _groups(role):
    if role in WITHOUT_A_TESTBED:
        return {"builders": {CLIENT: {}}}
    return {
        group: {host: {"quiclab_interface": "test0", "quiclab_address": f"198.19.0.{number}/24"}}
        for number, (group, host) in enumerate((("clients", CLIENT), ("servers", SERVER)), 1)
    }


def run(lab, role, directory, arguments=""):
    """Run an example as it stands, with the options that its first line names."""
    (directory / "example.yml").write_text(EXAMPLES[role])
    options = "".join(re.findall(r"# Options: (.*)", EXAMPLES[role]))
    hosts = lab.option if role == "lab" else f"-i {inventory(lab, _groups(role))}"
    return sh(f"{PLAY} {hosts} example.yml {options} {arguments}", directory).succeeded()
