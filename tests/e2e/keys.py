"""Throwaway keys and certificates."""

import datetime
import ipaddress
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa


def rsa_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def private_pem(key, form=serialization.PrivateFormat.PKCS8):
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())


def certify(name, key, issuer, issuer_key, extension, shift=datetime.timedelta()):
    """The certificate is valid for a day before and after now + `shift`."""
    def named(text):
        return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])

    now, day = datetime.datetime.now(datetime.timezone.utc) + shift, datetime.timedelta(days=1)
    builder = (x509.CertificateBuilder().subject_name(named(name)).issuer_name(named(issuer))
               .public_key(key.public_key()).serial_number(x509.random_serial_number())
               .not_valid_before(now - day).not_valid_after(now + day)
               .add_extension(extension, critical=False))
    digest = None if isinstance(issuer_key, ed25519.Ed25519PrivateKey) else hashes.SHA256()
    return builder.sign(issuer_key, digest).public_bytes(serialization.Encoding.PEM)


class Certificates:
    """A private CA, and its certificate for `host` and 127.0.0.1, as files in `folder`."""

    def __init__(self, folder, ca_key=None, host="localhost"):
        key = ec.generate_private_key(ec.SECP256R1())
        ca_key = ca_key or ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName(
            [x509.DNSName(host), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
        self.ca, self.cert, self.key = (Path(folder) / f"{n}.pem" for n in ("ca", "cert", "key"))
        self.ca.write_bytes(
            certify("Test CA", ca_key, "Test CA", ca_key, x509.BasicConstraints(True, None)))
        self.cert.write_bytes(certify(host, key, "Test CA", ca_key, names))
        self.key.write_bytes(private_pem(key))
