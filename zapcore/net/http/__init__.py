"""Outbound HTTP: address policy, deadline, size cap and redirects. It never resends a write.

It needs gevent's monkey patch.
"""

from zapcore.net.http.client import send
from zapcore.net.http.messages import Reply, Request
from zapcore.net.http.urls import origin_of, parse_address

__all__ = [
    "Reply",
    "Request",
    "origin_of",
    "parse_address",
    "send",
]
