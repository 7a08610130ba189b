import pytest
from ansible_collections.quiclab.testbed.plugins.plugin_utils.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import experiment, planner, variables
from hypothesis import given
from hypothesis import strategies as st
from quiclab_analysis import papers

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
    return planner.plan(wanted, planner.merge(wanted, parsed))


def test_sweeps_exclusions_and_expected_failures(load):
    cells = plan(load(FILE))["cells"]
    assert [(cell["client"], cell["axes"]["kem"], cell["axes"]["sig"], cell["expect_failure"]) for cell in cells] == [
        ("lsquic", "x25519", "rsa2048", False),
        ("lsquic", "kyber768", "rsa2048", False),
        ("quiche", "x25519", "rsa2048", False),
        ("lsquic", "x25519", "dilithium3", False),
        ("lsquic", "x25519", "sphincssha2256f", True),
        ("quiche", "x25519", "dilithium3", False),
        ("quiche", "x25519", "sphincssha2256f", False),
    ]
    assert {cell["axes"]["hp"] for cell in cells} == {"off"}


def test_the_command_line_wins_over_a_scale_and_a_scale_over_the_file(load):
    asked = [{}, {"scale": "paper"}, {"scale": "paper", "reps": "2"}]
    assert [plan(load(FILE), **texts)["reps"] for texts in asked] == [5, 25, 2]
    assert {cell["axes"]["kem"] for cell in plan(load(FILE), kem="bikel1")["cells"]} == {"bikel1"}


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
        ("  - kem: [x25519, kyber768]", "  - reps: 3", "line 6: unknown key 'reps'"),
        ("measure: handshake\n", "", "measure is missing"),
        ("{impl: quiche, kem: kyber768}", "{}", "would match every cell"),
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
        outcome = plan(load(content[:position] + inserted + content[position + removed :]))["cells"]
    except UserError as error:
        outcome = str(error)
    assert outcome


@pytest.mark.parametrize("scale", ["quick", "paper"])
@pytest.mark.parametrize("path", sorted(experiment.PRESETS.glob("*.yml")), ids=lambda path: path.stem)
def test_every_cell_of_every_preset_can_run(path, scale):
    for made in (plan(part, scale=scale) for part in experiment.load(path)):
        # A matrix shows MsQuic's limits on purpose.
        cells = [
            cell for cell in made["cells"] if "matrix" not in path.stem or "MsQuic" not in str(cell["unsupported"])
        ]
        assert [cell["unsupported"] for cell in cells if cell["unsupported"]] == []
        assert made["beside"] in [None, *papers.known()]


def test_the_papers_tables_have_41_rows_on_two_stacks():
    plans = [plan(*experiment.load(experiment.locate(name)), scale="paper") for name in ("kems", "signatures")]
    assert sum(len(made["trials"]) for made in plans) == 41 * 2 * 25
