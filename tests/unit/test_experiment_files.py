import re

import pytest
import yaml
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import experiment, variables
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import planner, request
from hypothesis import given
from hypothesis import strategies as st
from quiclab_analysis.report import papers

FILE = """\
measure: handshake
impl: [lsquic, quiche]
hp: off
reps: 5
sweeps:
  - kem: [x25519, kyber768]
  - sig: [dilithium3, sphincssha2256f]
exclude: {impl: quiche, kem: kyber768}
expect_failure:
  - {impl: lsquic, sig: sphincssha2256f}
paper:
  reps: 25
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("experiment") / "mine.yml"

    def call(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        (part,) = experiment.load(path)
        return part

    return call


def plan(wanted, **texts):
    parsed = {name: variables.parse(name, [text]) for name, text in texts.items()}
    return planner.plan(request.merge(wanted, parsed))


def test_sweeps_exclusions_and_expected_failures(load):
    cells = plan(load(FILE)).cells
    assert [(cell.client, cell.axes["kem"], cell.axes["sig"], cell.expect_failure) for cell in cells] == [
        ("lsquic", "x25519", "rsa2048", False),
        ("lsquic", "kyber768", "rsa2048", False),
        ("quiche", "x25519", "rsa2048", False),
        ("lsquic", "x25519", "dilithium3", False),
        ("lsquic", "x25519", "sphincssha2256f", True),
        ("quiche", "x25519", "dilithium3", False),
        ("quiche", "x25519", "sphincssha2256f", False),
    ]
    assert {cell.axes["hp"] for cell in cells} == {"off"}


def test_merge_keys_are_read_as_yaml_defines_them(load):
    text = """
        measure: handshake
        sweeps:
          - &big {sig: [falcon512, dilithium2], chain: 2}
          - &slow {rtt: 20ms, chain: 3}
          - {<<: [*slow, *big], rtt: 50ms}
    """
    plain = yaml.safe_dump(yaml.safe_load(text))
    assert "<<" not in plain
    assert load(text).values == load(plain).values
    assert load(text).values["sweeps"][2] == {"sig": ["falcon512", "dilithium2"], "chain": [3], "rtt": ["50ms"]}


def test_the_command_line_wins_over_a_scale_and_a_scale_over_the_file(load):
    asked = [{}, {"scale": "paper"}, {"scale": "paper", "reps": "2"}]
    assert [plan(load(FILE), **texts).reps for texts in asked] == [5, 25, 2]
    assert {cell.axes["kem"] for cell in plan(load(FILE), kem="bikel1").cells} == {"bikel1"}


@pytest.mark.parametrize(
    "saved",
    [FILE.replace("\n", "\r\n"), "\ufeff" + FILE, FILE.encode("utf-16"), FILE.upper(), FILE.replace(": ", ":\u00a0")],
    ids=["crlf", "bom", "utf-16", "capitals", "no-break space"],
)
def test_files_as_people_save_them(load, saved):
    assert load(saved) == load(FILE)


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("reps: 5", "rpes: 5", "line 4: unknown key 'rpes'. Did you mean 'reps'?"),
        ("reps: 5", "reps: 5\nReps: 6", "line 5: reps is given twice"),
        ("kyber768]", "\n     kyber]", "line 7: kem: unknown value 'kyber'"),
        ("  - kem", "\t- kem", "line 6: this is not YAML"),
        ("  - kem", "\t- kem", "Indent with spaces"),
        ("  - kem: [x25519, kyber768]", "  - reps: 3", "line 6: unknown key 'reps'"),
        ("measure: handshake\n", "", "measure is missing"),
        ("{impl: quiche, kem: kyber768}", "{}", "would match every cell"),
        ("reps: 5", "size: 3,5kB", "line 4: size: 3,5kB can be one value or two"),
        ("reps: 5", "<<: 5", "line 4: << takes a mapping"),
        (FILE, "# nothing\n", "the file is empty"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, old, new, phrase):
    with pytest.raises(UserError, match=r"mine\.yml: ") as raised:
        load(FILE.replace(old, new, 1))
    assert phrase in str(raised.value)


@given(st.integers(0, len(FILE)), st.integers(0, 8), st.binary(max_size=3) | st.text(":-[]{}&*!|>\n ").map(str.encode))
def test_any_damage_gives_a_plan_or_an_error_for_people(load, position, removed, inserted):
    content = FILE.encode()
    try:
        outcome = plan(load(content[:position] + inserted + content[position + removed :])).cells
    except UserError as error:
        outcome = str(error)
    assert outcome


@pytest.mark.parametrize("scale", ["quick", "paper"])
@pytest.mark.parametrize("path", sorted(experiment.PRESETS.glob("*.yml")), ids=lambda path: path.stem)
def test_every_cell_of_every_preset_can_run(path, scale):
    for made in (plan(part, scale=scale) for part in experiment.load(path)):
        # A matrix shows these limits on purpose.
        shown = "MsQuic|(quic-go|aioquic) has no build=native" if "matrix" in path.stem else "(?!)"
        assert [why for cell in made.cells if (why := cell.unsupported) and not re.search(shown, why)] == []
        assert made.beside in [None, *papers.known()]


def test_the_papers_tables_have_41_rows_on_two_stacks():
    plans = [plan(*experiment.load(experiment.locate(name)), scale="paper") for name in ("kems", "signatures")]
    assert sum(len(made.trials) for made in plans) == 41 * 2 * 25
