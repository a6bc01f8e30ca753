"""Outbound HTTP: address policy, deadline, size cap and redirects. It never resends on its own.

It needs gevent's monkey patch. Other protocols use `connect` and `encrypt` under a `Deadline`.
"""

from zapcore.net.deadline import Deadline
from zapcore.net.http.client import send
from zapcore.net.http.messages import CallError, CallFailed, CallRefused, Reply, Request
from zapcore.net.http.urls import Address, Origin, origin_of, parse_address
from zapcore.net.sockets import connect
from zapcore.net.tls import encrypt

__all__ = [
    "Address",
    "CallError",
    "CallFailed",
    "CallRefused",
    "Deadline",
    "Origin",
    "Reply",
    "Request",
    "connect",
    "encrypt",
    "origin_of",
    "parse_address",
    "send",
]
