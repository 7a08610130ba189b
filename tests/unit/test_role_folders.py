"""A stack or library is one role folder."""

from pathlib import Path

import pytest
import yaml
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils import paths
from ansible_collections.quiclab.testbed.plugins.plugin_utils.builds import work_files

RELEASED = yaml.safe_load(Path(__file__).with_name("released_recipes.yml").read_text())


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_recipe_finds_its_files_at_the_same_paths_in_the_work_directory(name):
    recipe = RELEASED[name]
    found = work_files.collect({"name": name, **recipe})
    for patch in recipe.get("patches", []):
        assert b"\n+++ " in found[f"patches/{patch}"]
    for wanted in recipe.get("files", []):
        assert any(Path(path).is_relative_to(wanted) for path in found)


def test_a_file_can_move_between_the_shared_folder_and_a_role(tmp_path):
    recipe = {"name": "x", "patches": ["x/a.patch"], "files": ["endpoints", "tool/main.c"]}
    shared = {"files/endpoints/common/lib.rs": "1", "files/endpoints/common/target/litter": ""}
    before = {"files/patches/x/a.patch": "2", "files/endpoints/x/main.rs": "3", "files/tool/main.c": "4"}
    after = {
        "roles/x/files/patches/a.patch": "2",
        "roles/x/files/endpoint/main.rs": "3",
        "roles/y/files/tool/main.c": "4",
    }
    expected = {
        "endpoints/common/lib.rs": b"1",
        "patches/x/a.patch": b"2",
        "endpoints/x/main.rs": b"3",
        "tool/main.c": b"4",
    }
    assert work_files.collect(recipe, write(tmp_path / "before", shared | before)) == expected
    assert work_files.collect(recipe, write(tmp_path / "after", shared | after)) == expected


def test_a_missing_file_is_named():
    with pytest.raises(UserError, match=r"patches/quiche/absent\.patch, which does not exist"):
        work_files.collect({"name": "x", "patches": ["quiche/absent.patch"]})


def test_a_path_that_two_roles_have_is_refused(tmp_path):
    write(tmp_path, {"roles/a/files/src/main.c": "1", "roles/b/files/src/main.c": "2"})
    with pytest.raises(UserError, match=r"gets src/main\.c from both .*roles/a/.* and .*roles/b/"):
        work_files.collect({"name": "x", "files": ["src"]}, tmp_path)


def test_the_released_stacks_keep_their_order_and_their_roles():
    stacks = paths.data("stacks")
    released = [
        "quiche",
        "lsquic",
        "msquic",
        "picoquic",
        "quic-go",
        "aioquic",
        "ngtcp2",
        "nginx",
        "boringssl",
        "openssl",
    ]
    assert [name for name in stacks if name in released] == released
    roles = {name: stacks[name]["build"] for name in released if "build" in stacks[name]}
    assert roles == {"quic-go": "quic_go", "boringssl": "boringssl_tcp", "openssl": "openssl_tcp"}


def test_the_released_components_can_still_be_replaced():
    released = {"boringssl", "liboqs", "quiche", "lsquic", "msquic", "quictls", "openssl", "nginx", "curl"}
    assert released <= set(paths.components())


@pytest.fixture
def roles(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "ROLES", tmp_path)
    return tmp_path


def test_a_new_folder_is_a_stack_and_a_component(roles):
    write(roles, {"old/stack.yml": "order: 10", "new/stack.yml": "label: New"})
    write(roles, {"new/defaults/main.yml": "new_recipe: {component: libnew}"})
    assert list(paths.data.__wrapped__("stacks").items()) == [("old", {}), ("new", {"label": "New"})]
    assert paths.components.__wrapped__() == ("libnew",)


def test_a_copied_folder_that_keeps_the_stacks_name_is_refused(roles):
    write(roles, {"a/stack.yml": "name: a", "b/stack.yml": "name: a"})
    with pytest.raises(UserError, match=r"roles/b/stack\.yml: there is a stack 'a' already"):
        paths.data.__wrapped__("stacks")
