"""A list that lacks its spaces or commas is never read as one value."""

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import (
    experiment,
    sources,
    stack_file,
    stacks,
    variables,
)

STACK = "name: mine\nsource: {path: .}\n"


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(stacks, "KNOWN", dict(stacks.KNOWN))

    def write(text):
        (path := tmp_path / "mine.yml").write_text(text)
        return path

    return write


@pytest.mark.parametrize(
    "typed",
    [
        "\n  -x25519\n  -mlkem768",
        "\n  - x25519\n   - mlkem768",
        "\n  - x25519\n    -mlkem768",
        "\n  x25519\n  mlkem768",
        "\n  \u2013 x25519\n  \u2013 mlkem768",
        "\n  \u2022 x25519\n  \u2022 mlkem768",
        "\n  +x25519\n  +mlkem768",
        " |\n  - x25519\n  - mlkem768",
        " &both >\n  x25519\n  mlkem768",
        " [x25519\n  mlkem768]",
        " [-x25519 -mlkem768]",
        " x25519 mlkem768",
        " x25519 - mlkem768",
        " x25519\uff0cmlkem768",
        " x25519.mlkem768",
        " x25519 'mlkem768'",
        " -x25519-mlkem768",
    ],
)
def test_two_names_are_not_the_hybrid(file, typed):
    with pytest.raises(UserError, match=r"mine\.yml: line [23]: kem: ") as raised:
        experiment.load(file(f"measure: handshake\nkem:{typed}\n"))
    assert "Write [x25519, mlkem768] for the list, or x25519mlkem768" in str(raised.value)


@pytest.mark.parametrize(
    ("name", "text", "fix"),
    [
        ("kem", "-x25519 -mlkem768", "[x25519, mlkem768]"),
        ("kem", "['x25519' 'mlkem768']", "[x25519, mlkem768]"),
        ("kem", "P-384 Kyber 768", "[P-384, Kyber 768]"),
        ("kem", "-kyber512 -kyber768 -hqc128", "[kyber512, kyber768, hqc128]"),
        ("sig", "-p256 -falcon512", "[p256, falcon512]"),
        ("sig", "ecdsa\np384", "[ecdsa, p384]"),
        ("sig", "-ecdsa -p384", "[ecdsa, p384]"),
        ("mtu", "-1500 -9000", "[1500, 9000]"),
    ],
)
def test_the_same_with_extra_variables(name, text, fix):
    with pytest.raises(UserError) as raised:
        variables.parse(name, [text])
    assert f"Write {fix}" in str(raised.value)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("P-384 + Kyber768", ["p384_kyber768"]),
        ("P-384 +\n  Kyber768", ["p384_kyber768"]),
        ("X25519-ML-KEM-768", ["x25519mlkem768"]),
        ("x25519_mlkem768", ["x25519mlkem768"]),
        ("ML-KEM 768", ["mlkem768"]),
        ("x25519,\n  mlkem768", ["x25519", "mlkem768"]),
        ("\n  kyber512\n  kyber768", ["kyber512", "kyber768"]),
        ("&one\n  # The hybrid.\n  x25519mlkem768", ["x25519mlkem768"]),
        (">\n  x25519mlkem768", ["x25519mlkem768"]),
    ],
)
def test_text_with_one_reading_is_read(file, typed, expected):
    (part,) = experiment.load(file(f"measure: handshake\ndescription: It has\n  - two lines\nkem: {typed}\n"))
    assert (part.values["kem"], part.texts["description"]) == (expected, "It has - two lines")


@pytest.mark.parametrize(
    ("read", "text", "phrase"),
    [
        (experiment.load, "measure: load\nservice:\n  -https://a.test/\n  -https://b.test/", "line 3: service: YAML"),
        (
            experiment.load,
            "measure: load\nservice:\n  - https://a.test/\n   - https://b.test/",
            "line 3: service: YAML",
        ),
        (experiment.load, "measure: load\nstacks:\n  -a.yml\n  -b.yml", "or [a.yml, b.yml] where a list is meant"),
        (experiment.load, "measure: load\nsweeps:\n  -kem: p256\n  -sig: p256", "line 3: '-kem' is not a key"),
        (lambda path: sources.parse(str(path)), "quiche:\n  git: a\n  ref:\n    -v1\n    -v2", "line 4: ref: YAML"),
        (stack_file.register, STACK + "build: make\npackages:\n  -cmake\n  -libev-dev", "[cmake, libev-dev]"),
        (stack_file.register, STACK + "build: make\npackages: cmake libev-dev", "write [cmake, libev-dev]"),
        (stack_file.register, STACK + "build:\n  -make\n  -make install", "line 4: build: '-make' is not a program"),
        (stack_file.register, STACK + "build:\n  - make\n    - make install", "line 4: build: YAML joins `- make"),
        (stack_file.register, STACK + "build: make\nsupports:\n  kem:\n    -x25519\n    -mlkem768", "line 6: kem: "),
    ],
)
def test_other_lists_in_every_kind_of_file(file, read, text, phrase):
    with pytest.raises(UserError, match=r"mine\.yml: line ") as raised:
        read(file(text))
    assert phrase in str(raised.value)
