import re

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils import paths
from ansible_collections.quiclab.testbed.plugins.plugin_utils.builds import recipe

GIVEN = {
    "recipe": {"name": "x", "source": {"sha256": "1"}, "patches": ["a"], "needs": ["lib"], "steps": [["make"]]},
    "contents": {"patches/a": b"patch"},
    "flavor": "generic",
    "platform": {"os": "debian 11", "architecture": "x86_64", "cpu_count": 2, "cpu_model": "A", "cpu_flags": ["avx"]},
    "earlier": {name: {"key": "1", "prefix": "/lib"} for name in ("lib", "lib+native")},
}


def key(flavor="generic", **changes):
    changed = {name: GIVEN[name] | change for name, change in changes.items()}
    return recipe.identify(**GIVEN | changed | {"flavor": flavor})["key"]


@pytest.mark.parametrize(
    "change",
    [
        {"recipe": {"source": {"sha256": "2"}}},
        {"recipe": {"steps": [["make", "-O3"]]}},
        {"contents": {"patches/a": b"other"}},
        {"platform": {"os": "debian 12"}},
        {"earlier": {"lib": {"key": "2", "prefix": "/lib"}}},
        {"flavor": "native"},
    ],
)
def test_whatever_goes_into_a_build_changes_its_key(change):
    assert key(**change) != key()


def test_only_a_native_build_depends_on_the_cpu():
    other = {"cpu_flags": ["avx", "avx2"], "cpu_count": 64}
    assert key(platform=other) == key()
    assert key("native", platform=other) != key("native")


def patched_key(**patches):
    contents = {f"patches/{name}": content for name, content in patches.items()}
    patched = GIVEN["recipe"] | {"patches": list(patches)}
    return recipe.identify(**GIVEN | {"recipe": patched, "contents": contents})["key"]


def test_a_key_depends_on_the_order_of_patches_and_not_on_their_names():
    assert patched_key(a=b"1", b=b"2") == patched_key(z=b"1", y=b"2")
    assert patched_key(a=b"1", b=b"2") != patched_key(b=b"2", a=b"1")


def test_a_files_path_in_the_work_directory_changes_the_key():
    assert key(contents={"src/a.rs": b"1", "src/b.rs": b"2"}) != key(contents={"src/a.rs": b"2", "src/b.rs": b"1"})


def test_a_native_builds_directories_have_only_plain_characters():
    # MsQuic joins its libraries with a script for ar, which stops at a plus.
    build = recipe.identify(**GIVEN | {"flavor": "native"})
    assert all(re.fullmatch(r"[\w/.-]+", build[kind]) for kind in ("prefix", "work"))


def test_no_source_is_pinned_to_a_revision_that_a_point_release_can_remove():
    sources = [known.get("source", {}) for known in paths.recipes()]
    # Bullseye has had its last point release.
    living = [source for source in sources if "suite" in source and source["suite"] != "bullseye"]
    assert {source.get("form") for source in living} == {"orig"}


def test_a_build_with_debians_compiler_records_no_pinned_tool_and_can_fetch_nothing():
    plain = {"name": "x", "toolchain": "debian", "steps": [["cc"]]}
    assert recipe.identify(**GIVEN | {"recipe": plain})["record"]["toolchain"] == {}
    with pytest.raises(UserError, match="no tools to fetch"):
        key(recipe={"toolchain": "debian"})
