"""A user's own chain of classical algorithms."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

PEM = serialization.Encoding.PEM


def _certificate(name, key, issuer, issuer_key, extension, days=(-1, 30)):
    first, last = (datetime.now(UTC) + timedelta(days=offset) for offset in days)
    subject, issuer = (x509.Name.from_rfc4514_string(f"CN={common_name}") for common_name in (name, issuer))
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), first, last)
    builder = builder.add_extension(extension, critical=False) if extension else builder
    return builder.sign(issuer_key, hashes.SHA256()).public_bytes(PEM)


def private(key, form=serialization.PrivateFormat.PKCS8, password=None):
    encryption = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
    return key.private_bytes(PEM, form, encryption)


def write(directory, names=("www.example.org",), days=(-1, 30), key=None, forged=False, middle_is_ca=True):
    """An ECDSA P-256 leaf, a P-384 intermediate and an RSA root. Returns the directory."""
    root, middle = rsa.generate_private_key(65537, 2048), ec.generate_private_key(ec.SECP384R1())
    key, authority = key or ec.generate_private_key(ec.SECP256R1()), x509.BasicConstraints(True, None)
    alternatives = x509.SubjectAlternativeName(list(map(x509.DNSName, names))) if names else None
    signer = ec.generate_private_key(ec.SECP384R1()) if forged else middle
    leaf = _certificate("leaf", key, "middle", signer, alternatives, days)
    directory.mkdir(exist_ok=True)
    (directory / "ca.pem").write_bytes(_certificate("root", root, "root", root, authority))
    constraints = x509.BasicConstraints(middle_is_ca, None)
    (directory / "cert.pem").write_bytes(leaf + _certificate("middle", middle, "root", root, constraints))
    (directory / "priv.key").write_bytes(private(key))
    return directory
