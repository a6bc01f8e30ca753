import logging

import pytest
import redis.exceptions
from django.db import InternalError, OperationalError
from psycopg import errors
from psycopg_pool import PoolTimeout

from zapcore.errors import Unavailable
from zapcore.runtime import outages


@pytest.fixture
def log(caplog, monkeypatch):
    """Logs an error as a catch-all would, and returns all that has been written."""
    monkeypatch.setattr(outages, "_logged_at", {})
    monkeypatch.setattr(caplog.handler, "filters", [outages.OutageFilter()])
    monkeypatch.setattr(caplog.handler, "formatter", logging.Formatter("%(levelname)s %(message)s"))

    def log(error):
        logging.getLogger("celery.app.trace").error("A task failed.", exc_info=error)
        return caplog.text

    return log


def wrapped(outer, cause):
    outer.__cause__ = cause
    return outer


@pytest.mark.parametrize(
    ("error", "line"),
    [
        (errors.AdminShutdown("terminating\nmore"), "PostgreSQL is not available: terminating."),
        (wrapped(OperationalError(), PoolTimeout("none")), "PostgreSQL is not available: none."),
        (wrapped(Unavailable(), errors.DiskFull("no space")), "takes no writes: no space."),
        (wrapped(InternalError(), errors.ReadOnlySqlTransaction("ro")), "takes no writes: ro."),
        (redis.exceptions.ConnectionError("refused."), "Redis is not available: refused.\n"),
        (redis.exceptions.OutOfMemoryError("full"), "Redis is not available: full."),
    ],
)
def test_an_outage_is_one_line_however_often_it_is_met(log, error, line):
    log(error)
    written = log(error)
    assert line in written
    assert written.startswith("WARNING") and written.count("\n") == 1


def test_a_lasting_outage_is_logged_again(log, monkeypatch):
    for now in (1000, 1029, 1030):
        monkeypatch.setattr(outages, "monotonic", lambda now=now: now)
        written = log(errors.DiskFull("no space"))
    assert written.count("no space") == 2


def while_handling_an_outage(error):
    error.__context__ = errors.AdminShutdown()
    return error


@pytest.mark.parametrize(
    "error",
    [
        KeyError("a"),
        while_handling_an_outage(KeyError("a")),
        wrapped(OperationalError(), errors.DeadlockDetected()),
        errors.UndefinedColumn(),
        redis.exceptions.ResponseError("in a script"),
    ],
)
def test_a_bug_is_logged_in_full(log, error):
    assert "A task failed." in log(error)


def test_the_pools_tries_to_connect_are_logged_once(monkeypatch, caplog):
    monkeypatch.setattr(outages, "_logged_at", {})
    record = logging.makeLogRecord({"name": "psycopg.pool", "msg": "error: %s", "args": ("gone",)})
    assert not any(outages.OutageFilter().filter(record) for _ in range(3))
    assert caplog.messages == ["error: gone"]
