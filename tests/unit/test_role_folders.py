"""A stack or library is one role folder."""

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils import paths


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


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
