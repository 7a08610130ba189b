"""A URL's secrets are used for fetching, and are in nothing that is stored or shown."""

import functools
import http.server
import json
import shutil
import sys
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model import redaction
from ansible_collections.quiclab.testbed.plugins.module_utils.model.bisection import Bisection
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.module_utils.model.records import Build, Host
from ansible_collections.quiclab.testbed.plugins.module_utils.model.store import BisectionDirectory, RunDirectory
from ansible_collections.quiclab.testbed.plugins.plugin_utils import commands
from ansible_collections.quiclab.testbed.plugins.plugin_utils.builds import trees
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import history, resume_hint
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns.staging import Staging
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns.steps import CampaignStep
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import stack_file, stacks
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs.call import Call
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import needs
from plans import plan

STACK = """
name: mine
source: {tarball: "https://me:s3cret@example.org/mine.tgz?private-token=s3cret"}
build: ["pip install --index-url https://me:s3cret@mirror.example.org/simple ."]
"""


@pytest.fixture(autouse=True)
def _own_cache_and_stacks(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "*")
    yield
    stacks.KNOWN.pop("mine", None)


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("https://a/?token=s3,cret,https://b/?page=2", "https://a/?token=REDACTED,https://b/?page=2"),
        ("[https://me:s3cret@a/, https://b/?token=s3'cret]", "[https://REDACTED@a/, https://b/?token=REDACTED]"),
        ("{x: {tarball: 'https://a/?sig=s3cret'}}", "{x: {tarball: 'https://a/?sig=REDACTED'}}"),
        ('{"git":"https://a/?token=s3cret","ref":"b"}', '{"git":"https://a/?token=REDACTED","ref":"b"}'),
        ("cannot reach http://me:s3/c#ret@proxy:3128.", "cannot reach http://REDACTED@proxy:3128."),
        ("ssh://me:s3cret@a/b", "ssh://REDACTED@a/b"),
        *((same, same) for same in ("ssh://git@a/b", "git@a:b", "/a?token=b/c@d", "https://a:8443/@me")),
    ],
)
def test_each_url_in_a_text_loses_its_secrets_and_nothing_else(text, hidden):
    assert redaction.in_text(text) == hidden
    assert redaction.in_text(hidden) == hidden


class Guarded(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if "=s3cret" in self.path or self.headers["Authorization"] == "Basic bWU6czNjcmV0":
            super().do_GET()
        else:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="mock"')
            self.end_headers()


@pytest.fixture
def address(tmp_path):
    (tmp_path / "tree").mkdir()
    (tmp_path / "tree/file").touch()
    shutil.make_archive(tmp_path / "tree", "tar", tmp_path / "tree")
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Guarded, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def resolved(**source):
    return trees.resolve({"candidate": {"quiche": source}})["candidate"]["quiche"]


@pytest.mark.parametrize("url", ["me:s3cret@{}/tree.tar", "{}/tree.tar?X-Amz-Signature=s3cret", "{}/tree.tar?t=s3cret"])
def test_a_source_is_fetched_with_its_secret_and_recorded_without(address, url):
    assert resolved(tarball=f"http://{url.format(address)}")["tarball"] == f"http://{address}/tree.tar"


@pytest.mark.parametrize("kind", ["git", "tarball"])
@pytest.mark.parametrize("url", ["me:s3cret@{}/absent", "{}/absent?a-b=s3cret", "{}/absent?t=s3cret and more"])
def test_an_error_names_the_source_without_its_secret(address, kind, url):
    with pytest.raises(UserError, match="quiche of the variant candidate") as raised:
        resolved(**{kind: f"http://{url.format(address)}"})
    assert "s3cret" not in str(raised.value)


def test_a_recorded_command_that_cannot_fetch_asks_for_the_secret(address):
    with pytest.raises(UserError, match="put the secret back"):
        resolved(tarball=f"http://{address}/tree.tar?token=REDACTED")


def test_commands_are_recorded_and_shown_without_secrets(tmp_path, monkeypatch):
    texts = {
        "service": ["https://a/?token=s3cret", "https://me:s3cret@b/?page=2"],
        "sources": ['{"quiche": {"tarball": "https://c/?private-token=s3cret"}}'],
    }
    call = Call("pq", texts, SimpleNamespace(extra_vars=texts, inventory_options=list, inventory_variables=list), {})
    repeating = " ".join(commands._repeating(call, "run_pq.yml"))
    monkeypatch.setattr(sys, "argv", ["play", *texts["service"], *texts["sources"]])
    night = history.begin(tmp_path, " ".join(sys.argv))
    history.end(night, texts["service"])
    for text in (repeating, resume_hint._command(None), (night / "night.json").read_text()):
        assert "s3cret" not in text
        assert "b/?page=2" in text


def test_a_stacks_secrets_are_not_stored_and_its_build_gets_them_from_its_file(tmp_path):
    (file := tmp_path / "mine.yml").write_text(STACK)
    stack_file.register(file)
    (staged := tmp_path / "staged").mkdir()
    planned, staging, run = plan(impl="mine"), Staging(staged), RunDirectory(tmp_path)
    staging.write("id", planned, embedded_lab=True)
    recipe = planned.stacks["mine"].recipe
    build = Build("key", broken="http://me:s3cret@proxy/ refused", other={"steps": recipe["steps"]})
    manifest = replace(staging.manifest.read(), plan=planned, error="https://a/?token=s3cret failed")
    run.manifest.write(replace(manifest, hosts={"a": Host("client", builds={"mine": build})}))
    BisectionDirectory(tmp_path).state.write(Bisection("mine", "/r", "a", "b", 1, [planned], []))
    assert [path.name for path in tmp_path.glob("*.json") if "s3cret" in path.read_text()] == []

    resumed = CampaignStep("run", str(tmp_path), [], needs.of([run.manifest.read().plan]))
    assert json.dumps(commands.flattened(resumed)["stacks"]["mine"]["recipe"]) == json.dumps(recipe)
    file.write_text(STACK.replace("install", "install --pre"))
    with pytest.raises(UserError, match="has changed since the run began"):
        commands.flattened(resumed)
