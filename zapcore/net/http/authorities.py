"""The trusted certificate authorities, as a folder from which OpenSSL reads just the one it needs.

Given a bundle, libcurl would parse all of it for each new connection.
"""

import fcntl
import os
import ssl
import stat
import tempfile
import warnings
from collections import Counter
from contextlib import suppress
from functools import cache
from hashlib import sha1, sha256
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.x509.name import _ASN1Type

from zapcore.net.tls import tls_context


@cache
def authorities_path() -> str:
    certificates = tls_context(None).get_ca_certs(binary_form=True)
    folder = _own_folder(sha256(b"".join(certificates)).hexdigest()[:16])
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_SH)  # which keeps systemd's cleaner out
    counts: Counter[str] = Counter()
    for certificate in certificates:
        with warnings.catch_warnings(action="ignore"):  # old roots have serial number 0
            name = subject_hash(x509.load_der_x509_certificate(certificate).subject)
        if not (path := folder / f"{name}.{counts[name]}").exists():
            with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as draft:
                draft.write(ssl.DER_cert_to_PEM_cert(certificate))
            os.replace(draft.name, path)
        counts[name] += 1
    return ":".join(filter(None, [str(folder), ssl.get_default_verify_paths().capath]))


def _own_folder(digest: str) -> Path:
    """All of a user's processes share it, since one that is killed could not remove its own."""
    folder = Path(tempfile.gettempdir(), f"zapcore-authorities-{os.getuid()}-{digest}")
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    found = folder.lstat()
    if (found.st_uid, found.st_mode) == (os.getuid(), stat.S_IFDIR | 0o700):
        return folder
    return Path(tempfile.mkdtemp(prefix="zapcore-authorities-"))


def subject_hash(subject: x509.Name) -> str:
    """What `openssl x509 -hash` prints, and so the name under which OpenSSL looks."""

    def canonical(part: x509.NameAttribute[Any]) -> x509.NameAttribute[Any]:
        text = b" ".join(part.value.encode().lower().split()).decode()
        return x509.NameAttribute(part.oid, text, _ASN1Type.UTF8String, _validate=False)

    parts = [x509.RelativeDistinguishedName(map(canonical, each)) for each in subject.rdns]
    encoded = x509.Name(parts).public_bytes()
    header = 2 + (encoded[1] & 0x7F if encoded[1] & 0x80 else 0)
    return sha1(encoded[header:]).digest()[3::-1].hex()
