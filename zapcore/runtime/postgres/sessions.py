"""A session finds the primary among a URL's hosts, and has our settings even behind a pooler.

A pooler may hand each transaction to another server connection, so nothing may be left on one.
"""

import os
import socket
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from time import monotonic
from typing import Any, ClassVar, Self

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_attempts, timeout_from_conninfo
from psycopg.pq import TransactionStatus as Status

from zapcore.runtime.limits import Limit

IDLE_TRANSACTION_SECONDS = Limit("ZAPCORE_IDLE_TRANSACTION_SECONDS", 10)

# What DATABASE_URL's `options` set has the source "client", and is left alone.
_GREETING = """
    SELECT pg_is_in_recovery(), pg_postmaster_start_time(), current_setting('synchronous_commit'),
        ARRAY(SELECT name FROM pg_settings WHERE source = 'client')
"""
# A PgBouncer that carries prepared statements between servers gives them names of its own.
_RENAMES_STATEMENTS = r"""
    SELECT FROM pg_prepared_statements
    WHERE name LIKE 'PGBOUNCER\_%' AND statement = current_query()
"""
# A pooler keeps its clients when its server comes back as a standby, whose data may be stale.
_FAILS_ON_STANDBY = "CASE WHEN pg_is_in_recovery() THEN pg_current_xact_id() END"

_TRUSTED_SECONDS = 0.5  # less than any change of primary takes
_RECHECK_SECONDS = 3

_Host = tuple[object, ...]
_seconds_wasted: dict[_Host, float] = {}  # by each host that failed its last try
# By a URL's hosts: the one that last answered as the primary, and when its server started.
_primaries: dict[tuple[_Host, ...], tuple[_Host, datetime]] = {}
_recheck_at: dict[tuple[_Host, ...], float] = {}


class Session(psycopg.Connection[tuple[Any, ...]]):
    # The server gives up on a silent client in 10 s, and frees its locks.
    settings: ClassVar[dict[str, object]] = {
        "tcp_keepalives_idle": 4,
        "tcp_keepalives_interval": 2,
        "tcp_keepalives_count": 3,
        "tcp_user_timeout": 10_000,
    }
    # Behind a pooler, the statement that each transaction must begin with.
    preamble: str | None = None
    _trusted_until = 0.0
    _hosts: tuple[_Host, ...] = ()
    _host: _Host
    _params: dict[str, Any]
    _server_started: datetime

    @classmethod
    def connect(cls, conninfo: str = "", **params: Any) -> Self:
        """Hosts that were slow to fail go last, or each connection would wait for a dead one."""
        attempts = {
            (each.get("host"), each.get("hostaddr"), each.get("port")): each
            for each in conninfo_attempts(params | {"autocommit": True})
        }
        failures = []
        for host in sorted(attempts, key=lambda host: _seconds_wasted.get(host, 0)):
            began = monotonic()
            try:
                session = super().connect(conninfo, **attempts[host])  # type: ignore[arg-type]
                with _closed_on_failure(session, timeout_from_conninfo(attempts[host])):
                    session._set_up()
            except psycopg.OperationalError as error:
                _seconds_wasted[host] = monotonic() - began
                failures.append(error)
            else:
                _seconds_wasted.pop(host, None)
                session._host, session._hosts, session._params = host, tuple(attempts), params
                _primaries[session._hosts] = host, session._server_started
                return session
        if len(failures) == 1:
            raise failures[0]
        causes = "; ".join(str(error).partition("\n")[0] for error in failures)
        raise psycopg.OperationalError(f"no host is a primary that answers: {causes}")

    def _set_up(self) -> None:
        # libpq's own check believes what a pooler remembers of its first connection.
        [(is_standby, self._server_started, commit, given)] = self.execute(_GREETING, prepare=False)
        if is_standby:
            raise psycopg.OperationalError(f"{self.info.host}:{self.info.port} is a standby")
        # A frozen process's kernel still answers keepalives.
        idle = {"idle_in_transaction_session_timeout": 1000 * IDLE_TRANSACTION_SECONDS}
        wanted = {
            name: value for name, value in (self.settings | idle).items() if name not in given
        }
        wanted["synchronous_commit"] = "remote_apply" if commit == "remote_apply" else "on"
        if not is_behind_pooler(self):
            self.execute(setting_statement(wanted), prepare=False)
            return
        wanted = {name: value for name, value in wanted.items() if not name.startswith("tcp_")}
        self.preamble = f"{setting_statement(wanted, local=True)}, {_FAILS_ON_STANDBY}"
        if self.prepare_threshold is not None:
            with self.transaction():
                if not self.execute(_RENAMES_STATEMENTS, prepare=True).rowcount:
                    self.execute("DEALLOCATE ALL", prepare=False)
                    self.prepare_threshold = None

    def require_primary(self) -> None:
        """Before a query that goes without the preamble. Raises ReadOnlySqlTransaction."""
        if self.preamble and (now := monotonic()) > self._trusted_until:
            self.execute(f"SELECT {_FAILS_ON_STANDBY}")
            self._trusted_until = now + _TRUSTED_SECONDS

    def wait[T](self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._watched(gen) if len(self._hosts) > 1 else gen, *args, **kwargs)

    def _watched[T](self, gen: PQGen[T]) -> PQGen[T]:
        """Hangs up if another host becomes the primary while this one says nothing.

        A pooler whose server has gone holds a query for two minutes, and a frozen server for ever.
        """
        patient_until = monotonic() + _RECHECK_SECONDS
        try:
            wanted = next(gen)
            while True:
                ready = yield wanted
                if not ready and monotonic() > patient_until and self._is_replaced():
                    with _twin_socket(self) as twin:
                        _hang_up(twin)
                wanted = gen.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result

    def _is_replaced(self) -> bool:
        if monotonic() > _recheck_at.get(self._hosts, 0):
            _recheck_at[self._hosts] = monotonic() + _RECHECK_SECONDS
            with suppress(psycopg.OperationalError):
                Session.connect(**self._params).close()
        host, started = _primaries[self._hosts]
        return host != self._host and started != self._server_started  # poolers may share a server

    def run(self, statement: bytes, params: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        """Its parameters are written as $1 and $2."""
        cursor = psycopg.RawCursor(self)
        if self.preamble is None:
            cursor.execute(statement, params, binary=True)
        else:
            with self._in_one_round_trip():
                self.execute(self.preamble)
                cursor.execute(statement, params, binary=True)
        return cursor.fetchall() if cursor.pgresult and cursor.pgresult.nfields else []

    @contextmanager
    def _in_one_round_trip(self) -> Iterator[None]:
        """And in one transaction. psycopg would lose the error of a pipeline's implicit commit."""
        commits = self.autocommit and self.info.transaction_status == Status.IDLE
        try:
            with self.pipeline() as pipeline:
                # psycopg would send a Flush after the Sync. If that comes late, PgBouncer takes
                # it for the start of a transaction, and keeps a server connection for it.
                vars(pipeline)["_exit_gen"] = pipeline._sync_gen
                if commits:
                    self.execute("BEGIN", prepare=False)
                yield
                if commits:
                    self.execute("COMMIT", prepare=False)
        except BaseException as error:
            status = self.info.transaction_status
            if status == Status.ACTIVE:  # a timeout or a kill, which psycopg hides
                self.pgconn.finish()
                raise error.__context__ or error from None
            if commits and status in (Status.INTRANS, Status.INERROR):
                self.rollback()
            raise


def is_behind_pooler(server: psycopg.Connection[Any]) -> bool:
    """A pooler makes up the process id that it announces."""
    [(real,)] = server.execute("SELECT pg_backend_pid()", prepare=False)
    return bool(real != server.info.backend_pid)


def setting_statement(settings: Mapping[str, object], *, local: bool = False) -> str:
    calls = (f"set_config('{name}', '{value}', {local})" for name, value in settings.items())
    return "SELECT " + ", ".join(calls)


@contextmanager
def _closed_on_failure(session: Session, seconds: float) -> Iterator[None]:
    """Silence is failure too: a pooler whose server has gone lets a query wait for minutes."""
    with _twin_socket(session) as twin:
        timer = threading.Timer(seconds, _hang_up, [twin])  # beat has no gevent
        timer.start()
        try:
            yield
        except BaseException:
            session.close()
            raise
        finally:
            timer.cancel()


def _twin_socket(session: Session) -> socket.socket:
    return socket.socket(fileno=os.dup(session.fileno()))


def _hang_up(twin: socket.socket) -> None:
    with suppress(OSError):
        twin.shutdown(socket.SHUT_RDWR)
