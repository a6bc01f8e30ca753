"""Encrypts a connected socket, for HTTP and for any other protocol."""

import socket
import ssl
from functools import lru_cache

from requests.utils import DEFAULT_CA_BUNDLE_PATH
from urllib3.util import create_urllib3_context

from zapcore.http.messages import CallFailed, CallRefused
from zapcore.http.urls import Origin


def encrypt(sock: socket.socket, origin: Origin, ca_cert: str | None) -> ssl.SSLSocket:
    """Takes the socket over, and closes it on any fault. Use it under a `Deadline`."""
    with sock:
        context = tls_context(ca_cert, for_http=origin.scheme == "https")
        secure = context.wrap_socket(
            sock, server_hostname=origin.host.rstrip("."), do_handshake_on_connect=False
        )
    try:
        secure.do_handshake()
    except BaseException as error:
        secure.close()
        if not isinstance(error, OSError):
            raise
        raise CallFailed(_describe(origin, error)) from None
    return secure


def _describe(origin: Origin, error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"The certificate of {origin.authority} is not trusted "
            f"({error.verify_message.rstrip('.')}), so nothing was sent. "
            "For a private authority, give the connection a ca_cert."
        )
    return (
        f"The TLS handshake with {origin.authority} failed, so nothing was sent. "
        "Check that it expects TLS on that port."
    )


@lru_cache(maxsize=256)
def tls_context(ca_cert: str | None, *, for_http: bool) -> ssl.SSLContext:
    """Trusts `ca_cert` (PEM) alone, or else the public authorities and the system's."""
    context = create_urllib3_context()
    if for_http:  # mail servers such as Cyrus and nginx hang up on a client that offers this
        context.set_alpn_protocols(["http/1.1"])
    if ca_cert is None:
        context.load_verify_locations(DEFAULT_CA_BUNDLE_PATH)
        context.load_default_certs()
        return context
    try:
        context.load_verify_locations(cadata=ca_cert)
    except ssl.SSLError, ValueError, TypeError:
        raise CallRefused("The connection's ca_cert is not a PEM certificate.") from None
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context
