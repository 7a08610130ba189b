import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.module_utils.runner import payload, program
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import night
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import experiment, stack_file, stacks
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import planner, request
from hypothesis import given
from hypothesis import strategies as st
from shell import ROOT

LEAST = "name: mine\nsource: {path: .}\nbuild: make\n"
PROGRAMS = LEAST + "client: c\nserver: s\n"


@pytest.fixture(autouse=True)
def forgotten():
    built_in = {name: stacks.KNOWN[name] for name in stacks.BUILT_IN}
    yield
    stacks.KNOWN.clear()
    stacks.KNOWN.update(built_in)


def test_the_guides_stack_has_at_most_40_lines():
    example = ROOT / "docs/examples/quinn.yml"
    assert stacks.KNOWN[stack_file.register(example)].supports["retry"] == {"false": "", "true": "--stateless-retry"}
    assert len(example.read_text().splitlines()) <= 40


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("source: {path: .}", "name is missing"),
        (LEAST.replace("mine", "aioquic"), "there is a stack 'aioquic' already"),
        (LEAST + "clinet: c", "line 4: unknown key 'clinet'. Did you mean 'client'?"),
        (LEAST + "client: c", "give both client and server"),
        (LEAST + "client: c > file\nserver: s", "no shell runs this"),
        (LEAST + "client: c >$DOWNLOADS/x\nserver: s", "no shell runs this, so > has"),
        (LEAST + "client: c 2>&1|tee x\nserver: s", "no shell runs this"),
        (LEAST + "client: [c, '>x']\nserver: s", "no shell runs this"),
        (LEAST + "client: c\nserver: cd x; s", "no shell runs this, so ; has"),
        (LEAST + "client: |\n  cd x\n  ./c\nserver: s", "can be one command or 2"),
        (PROGRAMS.replace("make", "\n  cmake .\n  ninja"), "joins these lines into `cmake . ninja`"),
        (PROGRAMS.replace("make", ">\n  cmake .\n  ninja"), "or [cmake ., ninja] for 2"),
        (PROGRAMS + "after: [date, rm x]", "Write [[date, rm x]] for one, or [[date], [rm, x]] for more"),
        (PROGRAMS + "after:\n  - date\n  - uptime", "can be one command or more"),
        (LEAST + "client: c 'open\nserver: s", "line 4: No closing quotation"),
        (PROGRAMS + "supports: {kem: [x25519, kyber786]}", "line 6: kem: unknown value 'kyber786'"),
        (LEAST + "supports: {protocol: any}", "line 4: protocol: list the protocols"),
        (LEAST + "supports: {protocol: [default, h2]}", "protocol: name each protocol"),
        (LEAST + "supports: {protocol: [h2, h3]}", "h3 runs over udp, and this stack over tcp"),
        (LEAST + "transport: udp\nsupports: {protocol: h2}", "line 5: protocol: h2 runs over tcp"),
        (LEAST + "supports: {objects: [30]}", "objects: give any"),
        (PROGRAMS + "supports: {objects: any}", "unknown key 'objects'"),
        (PROGRAMS + "transport: sctp", "line 6: transport"),
        (PROGRAMS.replace("{path: .}", "{crate: quinn}"), "needs its `version`"),
        (PROGRAMS.replace("build: make\n", ""), "build is missing"),
    ],
)
def test_a_mistake_in_a_stacks_file_is_named(tmp_path, text, phrase):
    (path := tmp_path / "mine.yml").write_text(text)
    with pytest.raises(UserError, match=f"^{path}: ") as raised:
        stack_file.register(path)
    assert phrase in str(raised.value)


def read(tmp_path, text):
    (path := tmp_path / "mine.yml").write_text(text)
    return stacks.KNOWN[stack_file.register(path)]


@pytest.mark.parametrize(
    ("typed", "commands"),
    [
        ("|\n  # first\n  cmake .  # here\n\n  ninja install\n", [["cmake", "."], ["ninja", "install"]]),
        ("|\n  cmake \\\n    . \n    -GNinja\n", [["cmake", ".", "-GNinja"]]),
        (">-\n  cargo install\n  --root x\n", [["cargo", "install", "--root", "x"]]),
        ("|\n  sh -c 'a >b\n  c'\n  d \\;\n", [["sh", "-c", "a >b\nc"], ["d", ";"]]),
        ("[make, [make, a b]]", [["make"], ["make", "a b"]]),
    ],
)
def test_the_steps_of_a_build_as_people_type_them(tmp_path, typed, commands):
    steps = read(tmp_path, f"name: mine\nsource: {{path: .}}\nbuild: {typed}").recipe["steps"]
    assert [step[2:] for step in steps[1:]] == commands


@pytest.mark.parametrize(
    ("typed", "commands"),
    [
        ("[sh, -c, date >x]", [["sh", "-c", "date >x"]]),
        ("[logger, 'it begins']", [["logger", "it begins"]]),
        ("[sleep 1, date]", [["sleep", "1"], ["date"]]),
        ("[[date], [sleep, 1]]", [["date"], ["sleep", "1"]]),
        ("|\n  date\n  sleep 1\n", [["date"], ["sleep", "1"]]),
    ],
)
def test_hooks_as_people_type_them(tmp_path, typed, commands):
    assert read(tmp_path, f"{PROGRAMS}before: {typed}").before == commands


def test_without_qlog_no_argument_asks_for_one():
    words = ["c", "-q", "$QLOGDIR", "--log=${QLOGDIR}x", "-v", "$QLOGDIRS", "a $QLOGDIR"]
    assert program.without_qlog(words) == ["c", "-v", "$QLOGDIRS", "a $QLOGDIR"]


def test_an_experiments_stack_is_measured_by_default_and_a_night_follows_its_source(tmp_path):
    (tmp_path / "mine.yml").write_text(PROGRAMS)
    (tmp_path / "test.yml").write_text("{measure: handshake, stacks: mine.yml}")
    (part,) = experiment.load(tmp_path / "test.yml")
    values = request.merge(part, {})
    made = planner.plan(values)
    assert [cell.client for cell in made.cells] == ["quiche", "mine"]
    assert night.candidate([values], "a night") == made.sources["default"] == {"mine": {"path": str(tmp_path)}}


def test_a_variable_can_stand_for_a_flag():
    words = ["$RETRY", "", "--at=$IP:${PORT}", "$UNKNOWN"]
    assert program.expanded(words, {"RETRY": "", "IP": "a b", "PORT": "1"}) == ["", "--at=a b:1", "$UNKNOWN"]


@given(st.integers(1, 3 << 20), st.data())
def test_any_wrong_byte_of_a_download_is_found(tmp_path_factory, size, data):
    content, path = bytearray((payload.block() * 4)[:size]), tmp_path_factory.getbasetemp() / "download"
    path.write_bytes(content)
    assert payload.fault(path, size) is None
    assert "bytes" in payload.fault(path, size + 1)
    content[wrong := data.draw(st.integers(0, size - 1))] ^= 1
    path.write_bytes(content)
    assert payload.fault(path, size) == f"byte {wrong} of its download is wrong"


def test_a_stack_keeps_a_name_that_a_built_in_one_has_taken_since(tmp_path):
    assert read(tmp_path, PROGRAMS.replace("mine", "quinn")).client
    assert stacks.users_own() == ["quinn"]
