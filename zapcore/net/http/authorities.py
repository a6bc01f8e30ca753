"""The trusted certificate authorities, as a folder from which OpenSSL reads just the one it needs.

Given a bundle, libcurl would parse all of it for each new connection.
"""

import atexit
import fcntl
import os
import shutil
import ssl
import tempfile
import warnings
from collections import Counter
from functools import cache
from hashlib import sha1
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.x509.name import _ASN1Type

from zapcore.net.tls import tls_context


@cache
def authorities_path() -> str:
    folder = Path(tempfile.mkdtemp(prefix="zapcore-authorities-"))
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_SH)  # which keeps systemd's cleaner out
    maker = os.getpid()
    atexit.register(lambda: os.getpid() == maker and shutil.rmtree(folder, ignore_errors=True))
    counts: Counter[str] = Counter()
    for certificate in tls_context(None).get_ca_certs(binary_form=True):
        with warnings.catch_warnings(action="ignore"):  # old roots have serial number 0
            name = subject_hash(x509.load_der_x509_certificate(certificate).subject)
        (folder / f"{name}.{counts[name]}").write_text(ssl.DER_cert_to_PEM_cert(certificate))
        counts[name] += 1
    return ":".join(filter(None, [str(folder), ssl.get_default_verify_paths().capath]))


def subject_hash(subject: x509.Name) -> str:
    """What `openssl x509 -hash` prints, and so the name under which OpenSSL looks."""

    def canonical(part: x509.NameAttribute[Any]) -> x509.NameAttribute[Any]:
        text = b" ".join(part.value.encode().lower().split()).decode()
        return x509.NameAttribute(part.oid, text, _ASN1Type.UTF8String, _validate=False)

    parts = [x509.RelativeDistinguishedName(map(canonical, each)) for each in subject.rdns]
    encoded = x509.Name(parts).public_bytes()
    header = 2 + (encoded[1] & 0x7F if encoded[1] & 0x80 else 0)
    return sha1(encoded[header:]).digest()[3::-1].hex()
