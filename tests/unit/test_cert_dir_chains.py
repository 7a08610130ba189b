"""The directories, chains and forms of files that people have."""

import base64
import shlex
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import cert_dir, trust_path
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import needs
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import dsa, ec, ed448, ed25519, mldsa
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    pkcs7,
    pkcs12,
)
from own_certificates import private
from plans import plan

SYSTEM = Path("/etc/ssl/certs/ca-certificates.crt")


class Made:
    """A certificate and its key. With `web` it has the extensions that a public CA gives it."""

    def __init__(self, name, issuer=None, key=None, web=True, days=(-1, 30), depth=None):
        self.key, issuer = key or ec.generate_private_key(ec.SECP256R1()), issuer or self
        self.name, public = x509.Name.from_rfc4514_string(f"CN={name}"), self.key.public_key()
        first, last = (datetime.now(UTC) + timedelta(days=day) for day in days)
        builder = x509.CertificateBuilder(issuer.name, self.name, public, x509.random_serial_number(), first, last)
        is_ca = not name.endswith(".test")
        builder = builder.add_extension(x509.BasicConstraints(is_ca, depth), critical=True)
        if not is_ca:
            builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        if web:
            usage = x509.KeyUsage(True, False, False, False, False, is_ca, is_ca, False, False)
            builder = builder.add_extension(usage, critical=True)
            for extension in (
                x509.SubjectKeyIdentifier.from_public_key(public),
                x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer.key.public_key()),
                x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]),
            ):
                builder = builder.add_extension(extension, critical=False)
        digest = hashes.SHA256() if isinstance(issuer.key, ec.EllipticCurvePrivateKey) else None
        self.certificate = builder.sign(issuer.key, digest)
        self.pem = self.certificate.public_bytes(Encoding.PEM)


def pem(*made):
    return b"".join(one.pem for one in made)


def p384():
    return ec.generate_private_key(ec.SECP384R1())


def read(directory):
    cert_dir.load.cache_clear()
    return cert_dir.load(str(directory))


def save(directory, sent, trusted=None):
    directory.mkdir(exist_ok=True)
    (directory / "cert.pem").write_bytes(pem(*sent))
    (directory / "priv.key").write_bytes(private(sent[0].key))
    if trusted:
        (directory / "ca.pem").write_bytes(pem(*trusted))
    return directory


def assert_chain(directory, sent, trusted):
    found = read(directory)
    assert (found.certificates.encode(), found.axes["chain"]) == (pem(*sent, *trusted), len(sent))


@pytest.fixture(params=[True, False], ids=["web", "private"])
def make(request):
    """Chains of the web's kind, which cryptography builds, and bare ones, which it refuses."""
    return lambda *args, **more: Made(*args, web=request.param, **more)


ROOT = Made("Root", key=p384())
MIDDLE = Made("Middle", ROOT)
LEAF = Made("www.test", MIDDLE)


@pytest.fixture
def live(tmp_path):
    archive, live = tmp_path / "archive/www.test", tmp_path / "live/www.test"
    archive.mkdir(parents=True)
    live.mkdir(parents=True)
    files = {"cert": LEAF.pem, "chain": MIDDLE.pem, "fullchain": pem(LEAF, MIDDLE), "privkey": private(LEAF.key)}
    for name, content in files.items():
        (archive / f"{name}1.pem").write_bytes(content)
        (live / f"{name}.pem").symlink_to(f"../../archive/www.test/{name}1.pem")
    (live / "README").write_text("This directory contains your keys and certificates.\n")
    return live


@pytest.mark.parametrize("removed", ["README", "fullchain.pem", "cert.pem", "chain.pem"])
def test_certbots_directory_has_its_root_in_the_systems_bundle(live, tmp_path, monkeypatch, removed):
    (tmp_path / "bundle.crt").write_bytes(SYSTEM.read_bytes() + ROOT.pem)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "bundle.crt"))
    (live / removed).unlink()
    assert_chain(live, [LEAF, MIDDLE], [ROOT])


def test_a_root_that_is_nowhere_is_asked_for_by_name(live):
    with pytest.raises(UserError, match=r"fullchain\.pem: neither it nor the controller's .* 'CN=Root'.* in ca\.pem"):
        read(live)
    (live / "ca.pem").write_bytes(ROOT.pem)
    (live / "priv.key").write_bytes(private(p384()))
    assert_chain(live, [LEAF, MIDDLE], [ROOT])


def test_the_neighbours_of_certbots_directory_and_a_bad_copy_are_told_from_it(live, tmp_path):
    with pytest.raises(UserError, match=f"Name one, such as {live}"):
        read(live.parent)
    with pytest.raises(UserError, match=r"holds cert1\.pem, chain1\.pem.* It must hold the chain as fullchain\.pem"):
        read(tmp_path / "archive/www.test")
    (tmp_path / "archive/www.test/cert1.pem").write_bytes(Made("old.test", MIDDLE).pem)
    with pytest.raises(UserError, match="have different leaves"):
        read(live)
    with pytest.raises(UserError, match=r"it is a link to \.\./\.\./archive/www\.test/fullchain1\.pem, which is miss"):
        read(live.rename(tmp_path / "copy"))


def test_a_cross_signed_chain_is_sent_whole_whichever_root_is_trusted(tmp_path, make):
    new, old, expired = make("New"), make("Old", key=p384()), make("Old", days=(-9, -1))
    middle = make("Middle", new)
    sent = [make("www.test", middle), middle, make("New", old, new.key)]
    for trusted, root in ([new], new), ([old], old), ([new, old], old), ([old, new], old):
        assert_chain(save(tmp_path, sent, trusted), sent, [root])
    for cross in make("New", expired, new.key), make("New", old, new.key, days=(-9, -1)):
        assert_chain(save(tmp_path, [*sent[:2], cross], [expired, old, new]), [*sent[:2], cross], [new])


def test_of_two_roots_with_one_name_the_one_that_signed_is_trusted(tmp_path, make):
    right, later = make("Root"), make("Root", key=p384(), days=(-1, 900))
    expired, leaf = make("Root", key=right.key, days=(-9, -1)), make("www.test", right)
    for trusted in [right, later], [later, right], [expired, later, right]:
        assert_chain(save(tmp_path, [leaf], trusted), [leaf], [right])
    with pytest.raises(UserError, match=r"No 'CN=Root' in it or in ca\.pem has signed 'CN=www\.test'"):
        read(save(tmp_path, [leaf], [later]))
    with pytest.raises(UserError, match="'CN=Root' expired on"):
        read(save(tmp_path, [leaf], [expired, later]))


def test_a_ca_that_changed_its_key_is_followed_to_its_old_root(tmp_path):
    old = Made("Root")
    link = Made("Root", old)
    sent = [Made("www.test", link), link]
    assert_chain(save(tmp_path, sent, [old]), sent, [old])


def test_such_a_link_without_key_identifiers_works_only_as_a_root(tmp_path):
    old = Made("Root", web=False)
    link = Made("Root", old, web=False)
    sent = [Made("www.test", link, web=False), link]
    with pytest.raises(UserError, match="has no key identifiers, so BoringSSL takes it for a root"):
        read(save(tmp_path, sent, [old]))
    assert_chain(save(tmp_path, sent, [old, link]), sent, [link])


def test_intermediates_are_sent_in_the_order_of_the_file(tmp_path, make):
    root = make("Root")
    upper = make("Upper", root)
    lower = make("Lower", upper, p384())
    leaf = make("www.test", lower)
    for sent in [leaf, upper, lower], [leaf, root, lower, upper], [leaf, leaf, lower, upper]:
        assert_chain(save(tmp_path, sent, [root]), sent, [root])
        assert read(tmp_path).axes["issuer_sig"] == "ecdsap384"


def test_the_library_passes_over_a_root_whose_constraints_forbid_the_chain(tmp_path):
    constrained = Made("Root", key=ROOT.key, depth=0, days=(-1, 900))
    assert_chain(save(tmp_path, [LEAF, MIDDLE], [constrained, ROOT]), [LEAF, MIDDLE], [ROOT])


@pytest.mark.parametrize("kind", [ed25519.Ed25519PrivateKey, mldsa.MLDSA44PrivateKey])
def test_algorithms_that_the_web_lacks_have_a_path_too(tmp_path, kind):
    root, other = (Made("Root", key=kind.generate(), web=False, days=(-1, last)) for last in (30, 900))
    leaf = Made("www.test", root, kind.generate(), web=False)
    assert_chain(save(tmp_path, [leaf], [other, root]), [leaf], [root])


def test_a_root_in_the_chain_or_a_self_signed_leaf_needs_no_ca_file(tmp_path, make):
    alone = make("www.test")
    assert_chain(save(tmp_path, [LEAF, MIDDLE, ROOT]), [LEAF, MIDDLE, ROOT], [ROOT])
    assert_chain(save(tmp_path, [alone]), [alone], [alone])
    assert_chain(save(tmp_path, [alone], [alone]), [alone], [alone])
    with pytest.raises(UserError, match=r"is self-signed, and ca\.pem does not have it"):
        read(save(tmp_path, [alone], [ROOT]))
    with pytest.raises(UserError, match=r"ends in the root 'CN=Root', which ca\.pem does not have"):
        read(save(tmp_path, [LEAF, MIDDLE, ROOT], [alone]))


def test_authorities_that_sign_each_other_or_are_too_many_end_the_search(tmp_path):
    first, second = Made("First"), Made("Second")
    circle = [Made("First", second, first.key), Made("Second", first, second.key)]
    with pytest.raises(trust_path.GapError):
        trust_path.build([Made("www.test", first).certificate], [one.certificate for one in circle], "www.test")
    with pytest.raises(UserError, match="51 intermediates could be in its path"):
        read(save(tmp_path, [LEAF], [Made("Middle", ROOT) for _ in range(51)]))


def test_a_root_with_the_name_of_the_warm_ups_is_refused(tmp_path):
    root = Made("quiclab CA")
    with pytest.raises(UserError, match="give sig, issuer_sig, root_sig and chain in place of cert_dir"):
        read(save(tmp_path, [Made("www.test", root)], [root]))


@pytest.mark.filterwarnings("error")
def test_a_bundles_odd_members_matter_only_if_they_are_needed(tmp_path):
    garbled = b"-----BEGIN CERTIFICATE-----\nMAMCAQE=\n-----END CERTIFICATE-----\n"
    odd = SYSTEM.read_bytes() + garbled + ROOT.pem[:200] + Made("Odd", key=ed448.Ed448PrivateKey.generate()).pem
    (save(tmp_path, [LEAF, MIDDLE]) / "ca.pem").write_bytes(odd + ROOT.pem)
    assert_chain(tmp_path, [LEAF, MIDDLE], [ROOT])
    for_service = cert_dir.authorities(str(tmp_path / "ca.pem"))
    assert for_service.count("BEGIN") == SYSTEM.read_text().count("BEGIN") + 2
    (tmp_path / "ca.pem").write_bytes(odd)
    with pytest.raises(UserError, match=r"In ca\.pem, certificate number \d+ is not a valid X\.509 certificate"):
        read(tmp_path)


def test_the_same_certificates_in_other_roles_are_two_things(tmp_path):
    short, whole = save(tmp_path / "short", [LEAF], [MIDDLE, ROOT]), save(tmp_path / "whole", [LEAF, MIDDLE], [ROOT])
    wanted = needs.of([plan(cert_dir=short), plan(cert_dir=whole)]).certificates
    assert [certificate.chain for certificate in wanted] == [1, 2]
    assert wanted[0].name != wanted[1].name
    assert wanted[0].folder != wanted[1].folder


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.decode().replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace(b"-----BEGIN", b"Bag Attributes\n    localKeyID: 01 00\nsubject=/CN=x\n-----BEGIN"),
        lambda text: text.replace(b"\n", b"\n    "),
        lambda text: text.replace(b"\n", b""),
        lambda text: b'"' + text.replace(b"\n", b"\\n") + b'"',
        lambda text: text + private(LEAF.key),
    ],
)
def test_pem_is_read_however_it_was_saved(tmp_path, change):
    clean = read(save(tmp_path, [LEAF, MIDDLE], [ROOT]))
    for path in tmp_path.iterdir():
        path.write_bytes(change(path.read_bytes()))
    assert read(tmp_path) == clean


def test_an_openssh_key_and_a_trusted_certificate_are_read(tmp_path):
    clean = read(save(tmp_path, [LEAF, MIDDLE], [ROOT]))
    (tmp_path / "priv.key").write_bytes(private(LEAF.key, PrivateFormat.OpenSSH))
    trusted = subprocess.check_output(["openssl", "x509", "-addtrust", "serverAuth"], input=ROOT.pem)
    assert b"TRUSTED CERTIFICATE" in trusted
    (tmp_path / "ca.pem").write_bytes(trusted)
    assert read(tmp_path) == clean


CHAIN = [LEAF.certificate, MIDDLE.certificate]
REQUEST = x509.CertificateSigningRequestBuilder(LEAF.name).sign(LEAF.key, hashes.SHA256())
PKCS12 = pkcs12.serialize_key_and_certificates(None, LEAF.key, CHAIN[0], CHAIN[1:], NoEncryption())


def in_der(form, encryption=None):
    return LEAF.key.private_bytes(Encoding.DER, form, encryption or NoEncryption())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cert.pem", REQUEST.public_bytes(Encoding.PEM), "a certificate signing request"),
        ("cert.pem", REQUEST.public_bytes(Encoding.DER), "a certificate signing request"),
        ("cert.pem", private(LEAF.key), "It is a private key"),
        ("cert.pem", LEAF.pem + MIDDLE.pem[:-40], "number 2 is cut off"),
        ("cert.pem", LEAF.pem + MIDDLE.pem[3:], "lacks the line -----BEGIN"),
        ("cert.pem", LEAF.pem + pkcs7.serialize_certificates(CHAIN[1:], Encoding.PEM), "in a PKCS#7 block"),
        ("cert.pem", Made("www.test", MIDDLE, ed448.Ed448PrivateKey.generate()).pem, "a key of type Ed448"),
        ("cert.pem", Made("www.test", MIDDLE, dsa.generate_private_key(1024)).pem, "a key of type DSA"),
        ("cert.pem", Made("www.test", MIDDLE, ec.generate_private_key(ec.BrainpoolP256R1())).pem, "on brainpoolP256r1"),
        ("ca.pem", b"<html>404</html>", "HTML"),
        ("ca.pem", b"\n", "It is empty"),
        ("ca.pem", b"\xfe\xed\xfe\xed\0\0\0\2", "a Java keystore"),
        ("priv.key", LEAF.pem, "It is a certificate"),
        ("priv.key", LEAF.key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo), "public key"),
        ("priv.key", private(LEAF.key, PrivateFormat.TraditionalOpenSSL, b"secret"), "it is encrypted"),
        (
            "priv.key",
            in_der(PrivateFormat.PKCS8, BestAvailableEncryption(b"secret")),
            "an encrypted private key in DER",
        ),
        ("priv.key", private(mldsa.MLDSA44PrivateKey.generate()), "not the key of the first certificate in cert.pem"),
        ("priv.key", private(ed448.Ed448PrivateKey.generate()), "not the key of the first certificate in cert.pem"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_form_that_is_not_read_is_named(tmp_path, name, content, message):
    (save(tmp_path, [LEAF, MIDDLE], [ROOT]) / name).write_bytes(content)
    with pytest.raises(UserError, match=f"{name}: .*{message}") as refusal:
        read(tmp_path)
    assert "damaged" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "content", "form"),
    [
        ("ca.pem", ROOT.certificate.public_bytes(Encoding.DER), "a certificate in DER"),
        ("ca.pem", pkcs7.serialize_certificates([ROOT.certificate], Encoding.PEM), "a PKCS#7 bundle"),
        ("ca.pem", pkcs7.serialize_certificates([ROOT.certificate], Encoding.DER), "a PKCS#7 bundle in DER"),
        ("cert.pem", base64.b64encode(pem(LEAF, MIDDLE)), "PEM in base64"),
        ("cert.pem", PKCS12, "a PKCS#12"),
        ("priv.key", PKCS12, "a PKCS#12"),
        ("priv.key", in_der(PrivateFormat.PKCS8), "a private key in DER"),
        ("priv.key", in_der(PrivateFormat.TraditionalOpenSSL), "a private key in DER"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_command_that_a_refusal_names_converts_the_file(tmp_path, name, content, form):
    directory = save(tmp_path / "my site", [LEAF, MIDDLE], [ROOT])
    clean = read(directory)
    (directory / name).write_bytes(content)
    with pytest.raises(UserError, match=f"{name}: .* It is {form}") as refusal:
        read(directory)
    command = shlex.split(str(refusal.value).split("`")[1])
    if "pkcs12" in command:
        command += ["-passin", "pass:"]
    (directory / name).write_bytes(subprocess.check_output(command))
    assert read(directory) == clean
