"""The examples that need no testbed. tests/roles runs the others."""

import json
import re

import pytest
import role_examples
import yaml
from shell import PLAY, ROOT, sh
from testbed import CLIENT, SERVER, small_disk

pytestmark = pytest.mark.usefixtures("every_build")

OWN_PLAY = """
- hosts: clients:servers
  gather_facts: false
  tasks:
    - shell: test $(hostname) = {{ inventory_hostname }} && ip address show {{ quiclab_interface }}
      register: shown
      failed_when: quiclab_address not in shown.stdout
"""


@pytest.fixture(scope="module")
def facts(lab, tmp_path_factory):
    """Each example gets the lab's client under a name of its own, and so none of the others' facts."""
    work, plays = tmp_path_factory.mktemp("examples"), []
    for role in role_examples.WITHOUT_A_TESTBED:
        plays += [play | {"hosts": role} for play in yaml.safe_load(role_examples.EXAMPLES[role])]
    wanted = ("build_installed", "certs_directories", "toolchain_variables", "bootstrap_environment")
    kept = {name: f"{{{{ {name} | default(none) }}}}" for name in wanted}
    keep = {"copy": {"content": kept, "dest": f"{work}/{{{{ inventory_hostname }}}}.json"}, "delegate_to": "localhost"}
    plays.append({"hosts": "builders", "gather_facts": False, "tasks": [keep]})
    (work / "examples.yml").write_text(json.dumps(plays))
    hosts = {role: {"ansible_host": CLIENT} for role in role_examples.WITHOUT_A_TESTBED}
    sh(f"{PLAY} -i {role_examples.inventory(lab, {'builders': hosts})} {work}/examples.yml").succeeded()
    return {path.stem: json.loads(path.read_text()) for path in work.glob("*.json")}


def test_each_role_with_a_recipe_builds_without_a_test_link_or_its_groups(lab, facts):
    with_recipe = [path.parents[1].name for path in ROOT.glob("roles/*/defaults/*") if "_recipe:" in path.read_text()]
    assert {"quiche", "liboqs"} < set(with_recipe)
    builds = {role: f"{role}-0.13.0" if role == "liboqs" else role for role in with_recipe}
    builds["build"] = "hello"
    records = " ".join(facts[role]["build_installed"][name]["prefix"] + "/build.json" for role, name in builds.items())
    assert lab.ssh(CLIENT, f"cat {records}").count('"os": "debian') == len(builds)


def test_certificates_bring_the_builds_that_make_them(lab, facts):
    assert set(facts["certs"]["build_installed"]) == {"boringssl", "certgen", "liboqs-0.8.0"}
    assert "BEGIN CERTIFICATE" in lab.ssh(CLIENT, f"cat {facts['certs']['certs_directories']['example']}/cert.pem")


def test_the_compilers_and_python_are_provided_alone(lab, facts):
    assert lab.ssh(CLIENT, f"PATH={facts['toolchain']['toolchain_variables']['PATH']} cargo -V").startswith("cargo 1.")
    assert "QUICLAB_ARCHIVE" in facts["bootstrap"]["bootstrap_environment"]


def test_a_users_own_play_reaches_the_lab_through_its_inventory_file(lab, tmp_path):
    (tmp_path / "play.yml").write_text(OWN_PLAY)
    recap = lab.play(f"-i inventory/lab.yml {tmp_path}/play.yml").succeeded().text
    assert re.findall(r"(?m)^(\S+) +: ok=1 ", recap) == [CLIENT, SERVER]


def test_the_link_compiles_its_relay_without_rust(lab, tmp_path):
    def on_client(command):
        return lab.ssh(CLIENT, command)

    try:
        with small_disk(on_client, "/opt/quiclab/toolchain", "1m"):
            on_client("rm -rf /opt/quiclab/builds/relay-*")
            said = role_examples.run(lab, "link", tmp_path, f"-e build_cache_dir={tmp_path}").text
            assert f"Compiling relay on {CLIENT}" in said
            assert on_client("ls -A /opt/quiclab/toolchain") == ""
        assert float(re.search(r"= ([\d.]+)/", lab.ssh(SERVER, "ping -qc1 -w20 198.19.0.1"))[1]) >= 39
    finally:
        lab.play("playbooks/restore.yml").succeeded()
