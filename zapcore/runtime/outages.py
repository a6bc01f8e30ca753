"""PostgreSQL or Redis being away, full or read-only is an event, and not a bug of ours.

Whatever meets one, the log gets a line that names the cause, and no traceback.
"""

import logging
from time import monotonic

import psycopg
import redis.exceptions

logger = logging.getLogger(__name__)

REPEAT_SECONDS = 30

# Prefixes of SQLSTATEs, from appendix A of PostgreSQL's manual.
_CANNOT_WRITE = ("25006", "53", "58")  # read-only; out of disk, memory or connections; I/O errors
_GONE = ("08", "25P03", "57P")  # the connection failed, or the server ended it
_REDIS_OUTAGES = (
    redis.exceptions.ConnectionError,
    redis.exceptions.TimeoutError,
    redis.exceptions.ReadOnlyError,
    redis.exceptions.OutOfMemoryError,
)

_logged_at: dict[object, float] = {}


def outage_behind(error: BaseException | None) -> BaseException | None:
    """The driver's error that this one is or wraps, if it is about the state of a server."""
    while error is not None:
        if isinstance(error, _REDIS_OUTAGES):
            return error
        if isinstance(error, psycopg.Error):
            if error.sqlstate:
                return error if error.sqlstate.startswith(_CANNOT_WRITE + _GONE) else None
            return error if isinstance(error, psycopg.OperationalError) else None
        # Our own code says `from`. An error that it raises while handling an outage is a bug.
        is_celerys = type(error).__module__.startswith(("celery.", "kombu."))
        error = error.__cause__ or (error.__context__ if is_celerys else None)
    return None


def refuses_writes(outage: BaseException) -> bool:
    """Whether PostgreSQL is there, but could not store what it was given."""
    return isinstance(outage, psycopg.Error) and (outage.sqlstate or "").startswith(_CANNOT_WRITE)


def describe(outage: BaseException) -> str:
    cause = str(outage).partition("\n")[0].rstrip(". ")
    if refuses_writes(outage):
        return f"PostgreSQL takes no writes: {cause}."
    server = "PostgreSQL" if isinstance(outage, psycopg.Error) else "Redis"
    return f"{server} is not available: {cause}."


def report_outage(error: BaseException | None) -> bool:
    """Whether an outage is behind the error. If so, it is logged."""
    if (outage := outage_behind(error)) is None:
        return False
    log_sparingly(type(outage), describe(outage))
    return True


def log_sparingly(kind: object, message: str) -> None:
    if monotonic() - _logged_at.get(kind, -REPEAT_SECONDS) >= REPEAT_SECONDS:
        _logged_at[kind] = monotonic()
        logger.warning("%s", message)


class OutageFilter(logging.Filter):
    """Every task, request and greenlet that fails is logged with its error, and so passes here."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name == "psycopg.pool":  # it warns of each try to connect
            log_sparingly(record.msg, record.getMessage())
            return False
        return not (record.exc_info and report_outage(record.exc_info[1]))
