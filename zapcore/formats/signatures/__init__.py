"""Webhook signatures: a scheme is data, and one function checks a delivery against any of them."""

from zapcore.formats.signatures.known import SCHEMES
from zapcore.formats.signatures.scheme import Delivery, Scheme
from zapcore.formats.signatures.verify import BadSignature, signing_key, verify

__all__ = ["SCHEMES", "BadSignature", "Delivery", "Scheme", "signing_key", "verify"]
