"""A role's argument specs are the whole truth about what it reads."""

import re
import sys

import pytest
import yaml
from jinja2 import Environment, nodes
from shell import ROOT, sh

ROLES = sorted(specs.parents[1] for specs in ROOT.glob("roles/*/meta/argument_specs.yml"))
CONDITIONS = ("when", "changed_when", "failed_when", "until")
ANSIBLES = {"hostvars", "groups", "group_names", "inventory_hostname", "role_path", "playbook_dir", "item", "omit"}
FUNCTIONS = {"lookup", "query", "undef", "dict", "range"}


def walk(data):
    """Yield each key with its value, at any depth. A list's items have its key."""
    for key, value in data.items() if isinstance(data, dict) else ():
        for each in value if isinstance(value, list) else [value]:
            yield key, each
            yield from walk({key: each} if isinstance(each, list) else each)


def content(role):
    files = (path for folder in ("tasks", "vars", "defaults") for path in role.glob(f"{folder}/*.yml"))
    return list(walk({path.parent.name + "/" + path.name: yaml.safe_load(path.read_text()) for path in files}))


def names_in(template):
    # Unlike Jinja, Ansible takes a backslash for itself.
    tree = Environment().parse(template.replace("\\", ""))
    names = {kind: {name.name for name in tree.find_all(nodes.Name) if name.ctx == kind} for kind in ("load", "store")}
    # Those of another host, as in hostvars[peer].quiclab_address.
    of_hosts = re.findall(r"hostvars(?:\[[^]]*\]|\.localhost)\.(\w+)", template)
    return names["load"] - names["store"] | set(of_hosts)


def read_by(role):
    texts = [(key, value) for key, value in content(role) if isinstance(value, str)]
    templates = [f"{{{{ {value} }}}}" if key in CONDITIONS else value for key, value in texts]
    templates += [path.read_text() for path in role.glob("templates/*")]
    names = set().union(*map(names_in, templates))
    return {name for name in names - ANSIBLES - FUNCTIONS if not name.startswith("ansible_")}


def facts_of(role):
    found = {value for key, value in content(role) if key == "register"}
    return found.union(*(value for key, value in content(role) if key == "ansible.builtin.set_fact"))


def specs_of(role):
    return (role / "meta/argument_specs.yml").read_text()


def roles_run_by(role):
    tasks = (value for key, value in content(role) if key.endswith(("include_role", "import_role")))
    names = {task["name"].removeprefix("quiclab.testbed.") for task in tasks}
    return [other for other in ROLES if other.name in names]


def undeclared(role):
    entries = yaml.safe_load(specs_of(role))["argument_specs"].values()
    known = {name for entry in entries for name in entry.get("options", {})} | facts_of(role)
    known |= {value for key, value in content(role) if key == "loop_var"}
    for other in roles_run_by(role):
        known |= {fact for fact in facts_of(other) if f"C({fact})" in specs_of(other)}
    return {name for name in read_by(role) - known if not re.match(rf"__{role.name}(_|$)", name)}


@pytest.mark.parametrize("role", ROLES, ids=lambda role: role.name)
def test_a_role_reads_only_its_arguments_and_the_documented_facts_of_roles_that_it_runs(role):
    assert undeclared(role) == set()


@pytest.mark.parametrize("role", ROLES, ids=lambda role: role.name)
def test_a_role_documents_its_defaults_and_its_public_facts(role):
    defaults = [name for path in role.glob("defaults/*.yml") for name in yaml.safe_load(path.read_text())]
    assert [name for name in defaults if f" {name}:" not in specs_of(role)] == []
    assert [name for name in facts_of(role) if name[0] != "_" and f"C({name})" not in specs_of(role)] == []


def test_an_undeclared_variable_is_found_wherever_it_is_read(tmp_path):
    files = {
        "meta/argument_specs.yml": "argument_specs: {main: {options: {declared: {}}}}",
        "tasks/main.yml": "- {block: [{argv: [['{{ declared + deep }}']], when: [__other_private, __new_own]}]}",
        "vars/main.yml": "__new_own: '{{ hostvars[item].remote }}'",
        "templates/unit.j2": "{% for each in templated %}{{ each }}{% endfor %}",
    }
    for name, text in files.items():
        (tmp_path / "new" / name).parent.mkdir(parents=True)
        (tmp_path / "new" / name).write_text(text)
    assert undeclared(tmp_path / "new") == {"deep", "__other_private", "remote", "templated"}


def test_every_role_has_specs_and_a_current_readme():
    assert sorted(tasks.parents[1] for tasks in ROOT.glob("roles/*/tasks/main.yml")) == ROLES
    sh(f"{sys.executable} scripts/role_readmes.py --check").succeeded()
