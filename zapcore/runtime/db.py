"""Database access for greenlets, and the loader of `.sql` files."""

import atexit
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple
from uuid import UUID

import gevent
import msgspec
import psycopg
from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, connections, transaction
from django.db.models import QuerySet
from gevent import monkey
from psycopg.abc import PQGen
from psycopg.pq import TransactionStatus
from psycopg.types.array import ListBinaryDumper
from psycopg_pool import ConnectionPool

from zapcore.errors import Unavailable
from zapcore.runtime.outages import report_outage
from zapcore.runtime.postgres.sessions import Session

Row = tuple[Any, ...]

# What one row of a batch can cause, as opposed to a fault of the server.
ROW_ERRORS = (psycopg.DataError, psycopg.IntegrityError, psycopg.errors.ProgramLimitExceeded)

# What the ORM raises while the server is away. A Statement raises Unavailable instead.
DATABASE_DOWN = (OperationalError, InterfaceError, psycopg.OperationalError)
_SERVER_FAULTS = (
    psycopg.OperationalError,
    psycopg.errors.IdleInTransactionSessionTimeout,
    psycopg.errors.ReadOnlySqlTransaction,
)

_STATEMENT_SECONDS = 20
_DEADLOCK_TRIES = 3
PAGE_ROWS = 2000
_PARAMETER = re.compile(r"%\((\w+)\)s")

# Queue tables swing between empty and huge, so a plan that suits their size when it is prepared
# would soon be a full scan.
_PLANNING = {
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "plan_cache_mode": "force_generic_plan",
    "jit": "off",
}


class _StatementSession(Session):
    settings = Session.settings | _PLANNING | {"TimeZone": "UTC"}

    def wait[T](self, gen: PQGen[T], *args: Any, **options: Any) -> T:
        """psycopg's own way, through gevent's `poll`, costs as much as the rest of a statement.

        But it wakes now and then, which a session needs if another host may become the primary.
        """
        if args or options or len(self._hosts) > 1 or not monkey.is_module_patched("select"):
            return super().wait(gen, *args, **options)
        hub = gevent.get_hub()
        try:
            events = next(gen)  # psycopg's numbers for reading and writing are gevent's
            while True:
                with closing(hub.loop.io(self.pgconn.socket, events)) as watcher:
                    hub.wait(watcher)
                events = gen.send(events)
        except StopIteration as end:
            result: T = end.value
            return result


class _Transaction(NamedTuple):
    server: Session
    afterwards: list[Callable[[], object]]


_open: ContextVar[_Transaction | None] = ContextVar("transaction", default=None)
_failed_at = -math.inf


def in_transaction() -> bool:
    return bool(_open.get()) or any(
        each.in_atomic_block for each in connections.all(initialized_only=True)
    )


@contextmanager
def statement_transaction() -> Iterator[None]:
    """Only for statements from `.sql` files: the ORM's queries are no part of it.

    Here they are prepared, and in Django's transactions planning one can cost more than running it.
    """
    if in_transaction():
        yield
        return
    with _server_faults(), _pooled_server() as server, server.transaction():
        token = _open.set(opened := _Transaction(server, []))
        try:
            yield
        finally:
            _open.reset(token)
    for action in opened.afterwards:
        action()


def after_commit(action: Callable[[], object]) -> None:
    if opened := _open.get():
        opened.afterwards.append(action)
    elif in_transaction():
        transaction.on_commit(action)
    else:
        action()


def release_connection() -> None:
    """Give this greenlet's connection back to Django's pool, unless a transaction needs it."""
    for each in connections.all(initialized_only=True):
        if not each.in_atomic_block:
            each.close()


@contextmanager
def borrowed_connection() -> Iterator[None]:
    try:
        yield
    finally:
        release_connection()


def as_json(rows: object) -> str:
    """Many rows as one parameter, for `json_to_recordset`. Bytes are written as base64."""
    return msgspec.json.encode(rows).decode()


class Attached:
    """Bytes in a row that go beside the JSON. PostgreSQL reads them there many times faster."""

    __slots__ = ("data",)

    def __init__(self, data: bytes) -> None:
        self.data = data


class Attachments:
    """Writes each Attached as [start, length], for `substring` to find in `joined()`."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._next = 1

    def as_json(self, rows: object) -> str:
        return msgspec.json.encode(rows, enc_hook=self._add).decode()

    def joined(self) -> bytes:
        return b"".join(self._parts)

    def _add(self, attached: Attached) -> tuple[int, int]:
        start, length = self._next, len(attached.data)
        self._parts.append(attached.data)
        self._next += length
        return start, length


class BinaryArray(list[bytes]):
    """A plain list would be sent as text, at twice the size."""


psycopg.adapters.register_dumper(BinaryArray, ListBinaryDumper)


def uuid_array(ids: Iterable[UUID]) -> str:
    return "{" + ",".join([id_.hex for id_ in ids]) + "}"


def integer_array(numbers: Iterable[int]) -> str:
    return "{" + ",".join(map(str, numbers)) + "}"


def pages_of(rows: QuerySet[Any]) -> Iterator[QuerySet[Any]]:
    """The rows by ranges of their primary key, so that the work on each page is bounded."""
    left = rows
    while keys := list(left.order_by("pk").values_list("pk", flat=True)[:PAGE_ROWS]):
        yield rows.filter(pk__gte=keys[0], pk__lte=keys[-1])
        left = rows.filter(pk__gt=keys[-1])


def delete_in_pages(rows: QuerySet[Any]) -> None:
    """For rows that are found by another index than the primary key's."""
    while rows.model._base_manager.filter(pk__in=rows.values("pk")[:PAGE_ROWS]).delete()[0]:
        pass


class Statement:
    def __init__(self, sql: str) -> None:
        # Once, here. psycopg would parse a long statement again each time.
        self._names = list(dict.fromkeys(_PARAMETER.findall(sql)))
        self._sql = _PARAMETER.sub(lambda each: f"${self._names.index(each[1]) + 1}", sql).encode()

    def run(self, **named: object) -> list[Row]:
        """Run in the open transaction, or else commit at once."""
        params = [named[name] for name in self._names]
        with _server_faults():
            if opened := _open.get():
                return opened.server.run(self._sql, params)
            if in_transaction():
                server: Session = connection.connection
                return server.run(self._sql, params)
            return self._commit(params)

    def _commit(self, params: list[object], tries: int = _DEADLOCK_TRIES) -> list[Row]:
        try:
            with (
                _pooled_server() as server,
                gevent.Timeout(_STATEMENT_SECONDS, psycopg.OperationalError("No answer.")),
            ):
                return server.run(self._sql, params)
        except psycopg.errors.DeadlockDetected:
            if tries == 1:
                raise
        return self._commit(params, tries - 1)


class Statements(dict[str, Statement]):
    """The statements of a file, each of which follows a `-- name: some_name` line."""

    def __init__(self, path: Path) -> None:
        _, *parts = re.split(r"^-- name: (\w+)\n", path.read_text(), flags=re.MULTILINE)
        super().__init__(zip(parts[::2], map(Statement, parts[1::2]), strict=True))


def seconds_since_outage() -> float:
    """Since a statement of this process last found the server away, full or read-only."""
    return monotonic() - _failed_at


@contextmanager
def _server_faults() -> Iterator[None]:
    global _failed_at
    try:
        yield
    except ROW_ERRORS:
        raise
    except _SERVER_FAULTS as error:
        if report_outage(error):
            _failed_at = monotonic()
        raise Unavailable("The database is not available. Try again shortly.") from error


@contextmanager
def _pooled_server() -> Iterator[Session]:
    pool = _pool()
    if pool.closed:
        pool.open()
    leased = pool.getconn()
    try:
        yield leased
    except Exception as error:
        if isinstance(error.__cause__ or error, psycopg.errors.ReadOnlySqlTransaction):
            drop_sessions()
        raise
    finally:
        broken = leased.broken or leased.pgconn.transaction_status == TransactionStatus.ACTIVE
        pool.putconn(leased)
        if broken:  # the server has gone or is silent, and the other connections with it
            pool.drain()


def drop_sessions() -> None:
    """Read-only ones would stay so after a failover, or once the database is put right."""
    if _pool.cache_info().currsize and not _pool().closed:
        _pool().drain()
    if (orms := getattr(connection, "pool", None)) and not orms.closed:
        orms.drain()


@cache
def _pool() -> ConnectionPool[Session]:
    """Apart from Django's, so that slow API requests cannot keep hooks and steps waiting."""
    params = connection.get_connection_params()
    params |= {"autocommit": True, "prepare_threshold": 0, "cursor_factory": psycopg.Cursor}
    return ConnectionPool(
        kwargs=params,
        min_size=1,
        max_size=8,
        timeout=3,
        reconnect_timeout=2,  # else the gaps between tries grow, and recovery is late
        connection_class=_StatementSession,
        open=False,  # opening yields, and a second greenlet would make a second pool
    )


@atexit.register
def close_pools() -> None:
    """A pool's finalizer joins its greenlets, and fails with a traceback once Python is ending."""
    if _pool.cache_info().currsize:
        _pool().close(timeout=1)
    if settings.configured and (orms := getattr(connection, "pool", None)):
        orms.close(timeout=1)
