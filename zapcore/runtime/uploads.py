"""Reads a request's body: all of it, or none."""

from wsgiref.types import WSGIEnvironment

from zapcore.errors import Invalid, Problem, TooLarge
from zapcore.runtime.limits import MB, Limit

API_BYTES = Limit("ZAPCORE_MAX_API_BYTES", 10 * MB)


def declared_size(environ: WSGIEnvironment) -> int:
    """0 if the body is chunked or absent. The server has checked the framing."""
    return int(environ.get("CONTENT_LENGTH") or 0)


def read_upload(environ: WSGIEnvironment, limit: Limit) -> bytes:
    declared = declared_size(environ)
    if declared <= limit:
        most = declared or (limit + 1 if environ.get("wsgi.input_terminated") else 0)
        body: bytes = environ["wsgi.input"].read(most)
        if len(body) < declared:
            raise Invalid(Problem("", f"The body ended after {len(body):,} of {declared:,} bytes."))
        if len(body) <= limit:
            return body
    raise TooLarge(f"The body is past {limit.describe('bytes')}.")
