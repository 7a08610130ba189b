import base64
import random
import re

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model import codec
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import cert_dir, experiment
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import needs
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from own_certificates import private, write
from plans import plan

P256 = ec.generate_private_key(ec.SECP256R1())


def read(directory):
    cert_dir.load.cache_clear()
    return cert_dir.load(str(directory))


def test_the_files_decide_the_chains_axes_and_the_reference_has_none_of_them(tmp_path):
    reference, own = plan(classical=True, cert_dir=write(tmp_path / "my site")).cells
    shown = [own.columns[axis] for axis in ("sig", "issuer_sig", "root_sig", "chain", "scts")]
    assert shown == ["ecdsap256", "ecdsap384", "rsa2048", 2, None]
    assert (own.server_name, own.reference) == ("www.example.org", reference.id)
    assert (reference.certificate, reference.server_name) == ("rsa2048", "quiclab.test")


def test_the_key_is_in_nothing_that_a_task_is_given(tmp_path):
    made = plan(cert_dir=write(tmp_path))
    key = "".join((tmp_path / "priv.key").read_text().splitlines()[1:2])
    assert key in read(tmp_path).key.pem
    assert key not in repr([codec.dump(made), codec.dump(needs.of([made])), read(tmp_path)])


@pytest.mark.parametrize(
    ("names", "checked"),
    [(["*.example.org"], "quiclab.example.org"), (["a.example", "quiclab.test"], "quiclab.test")],
)
def test_the_client_checks_a_name_that_the_leaf_has(tmp_path, names, checked):
    assert read(write(tmp_path, names)).server_name == checked


def test_files_as_people_save_them_are_the_same_chain(tmp_path):
    clean = read(write(tmp_path / "own", key=P256))
    parameters = b"-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n"
    traditional = private(P256, serialization.PrivateFormat.TraditionalOpenSSL)
    (tmp_path / "own/priv.key").write_bytes(parameters + traditional)
    stranger = (write(tmp_path / "other") / "cert.pem").read_bytes()
    (tmp_path / "own/ca.pem").write_bytes(stranger + (tmp_path / "own/ca.pem").read_bytes())
    for path in (tmp_path / "own").iterdir():
        path.write_bytes(b"\xef\xbb\xbfsubject=CN = caf\xe9\r\n" + path.read_bytes().replace(b"\n", b"\r\n").strip())
    assert read(tmp_path / "own") == clean


def swapped(text):
    return b"".join(reversed(re.findall(rb"-----BEGIN.*?END CERTIFICATE-----\n", text, re.DOTALL)))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("priv.key", lambda _: private(ec.generate_private_key(ec.SECP256R1())), "not the key of the first"),
        ("priv.key", lambda _: private(P256, password=b"secret"), "it is encrypted"),
        ("priv.key", lambda text: text[:60] + text[-30:], "it is damaged"),
        ("priv.key", lambda text: base64.b64decode(b"".join(text.splitlines()[1:-1])), "no private key in PEM"),
        ("cert.pem", lambda _: b"", "no certificate in PEM"),
        ("cert.pem", swapped, "List the leaf, then each issuer"),
        ("cert.pem", lambda text: text[: text.rindex(b"-----BEGIN")], "neither it nor ca.pem has 'CN=middle'"),
        ("ca.pem", lambda text: text * 5000, "larger than 4MiB"),
    ],
)
def test_a_bad_file_is_refused_by_its_name(tmp_path, name, change, message):
    path = write(tmp_path, key=P256) / name
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(UserError, match=f"cert_dir: {path}:? .*{message}"):
        plan(cert_dir=tmp_path)


@pytest.mark.parametrize(
    ("made", "message"),
    [
        ({"days": (-9, -1)}, "'CN=leaf' expired on"),
        ({"days": (1, 9)}, "'CN=leaf' is not valid before"),
        ({"forged": True}, "does not verify: certificate signature failure"),
        ({"names": ()}, "has no DNS name"),
        ({"key": ec.generate_private_key(ec.SECP256K1())}, "on secp256k1"),
        ({"key": rsa.generate_private_key(65537, 1536)}, "of 1536 bits"),
    ],
)
def test_a_leaf_that_no_client_would_take_is_refused(tmp_path, made, message):
    with pytest.raises(UserError, match=message):
        plan(cert_dir=write(tmp_path, **made))


def test_a_missing_file_and_an_axis_that_the_files_decide_are_refused(tmp_path):
    with pytest.raises(UserError, match=r"sig: cert_dir=.* has ecdsap256, so leave sig=mldsa44 out"):
        plan(cert_dir=write(tmp_path / "a"), sig="mldsa44")
    (write(tmp_path / "b") / "priv.key").unlink()
    with pytest.raises(UserError, match=r"priv\.key: .*No such file"):
        plan(cert_dir=tmp_path / "b")


def test_other_certificates_do_not_finish_a_run(tmp_path):
    made = plan(cert_dir=write(tmp_path))
    read(write(tmp_path))
    with pytest.raises(UserError, match="have changed since the run began"):
        needs.of([made])


def test_an_experiment_finds_the_directory_beside_itself(tmp_path):
    write(tmp_path / "site")
    (tmp_path / "mine.yml").write_text("{measure: handshake, cert_dir: [none, site]}")
    assert experiment.load(tmp_path / "mine.yml")[0].values["cert_dir"] == [None, str(tmp_path / "site")]


def test_damage_to_any_file_is_refused_or_harmless(tmp_path):
    chance, paths = random.Random(1), sorted(write(tmp_path).iterdir())
    refused = 0
    for path in paths * 100:
        whole = path.read_bytes()
        place = chance.randrange(len(whole))
        path.write_bytes(whole[:place] + bytes([chance.choice(b"AQgw/=- \n")]) + whole[place + 1 :])
        try:
            read(tmp_path)
        except UserError:
            refused += 1
        path.write_bytes(whole)
    assert refused > 50
