"""Sessions on a real server: through PgBouncer, and among hosts that are not the primary."""

import signal
import time
from contextlib import closing, suppress

import gevent
import psycopg
import pytest
from django.db import OperationalError, connection, connections, transaction
from django.db.utils import load_backend
from psycopg.conninfo import conninfo_to_dict

from config.database import database_settings
from tests.support.cluster import Cluster
from tests.support.pgbouncer import running_pgbouncer
from tests.support.waiting import eventually, free_port
from zapcore.runtime import db as our_db
from zapcore.runtime.postgres import sessions
from zapcore.runtime.postgres.sessions import Session

SETTINGS = b"""
    SELECT current_setting('synchronous_commit'), current_setting('enable_seqscan'),
        current_setting('idle_in_transaction_session_timeout')
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("sessions"))
    try:
        cluster.start_servers()
        cluster.sql("ALTER DATABASE postgres SET synchronous_commit = off")
        yield cluster
    finally:
        cluster.discard()


@pytest.fixture(scope="module")
def pooler(server):
    """All clients share one server connection, so each would see what another left on it."""
    settings = {"pool_mode": "transaction", "default_pool_size": 1}
    with running_pgbouncer(server.folder, *server.for_pooler(), **settings) as url:
        yield url


def connect(url, **options):
    return our_db._StatementSession.connect(**conninfo_to_dict(url, **options), prepare_threshold=0)


def test_statements_have_our_settings_behind_a_pooler_and_leave_none(server, pooler):
    with connect(server.database_url()) as direct, connect(pooler) as one, connect(pooler) as two:
        assert direct.preamble is None
        assert two.run(b"SELECT $1 + 1", [1]) == [(2,)]
        for session in (direct, one, two):
            assert session.run(SETTINGS) == [("on", "off", "10s")]
            with session.transaction():
                assert session.run(SETTINGS) == [("on", "off", "10s")]
    with psycopg.connect(pooler) as stranger:
        assert stranger.execute(SETTINGS).fetchall() == [("off", "on", "0")]


def test_a_statement_leaves_the_poolers_server_free(pooler):
    with connect(pooler) as one, connect(pooler) as two, gevent.Timeout(60):
        for number in range(200):
            assert (one, two)[number % 2].run(b"SELECT $1::int", [number]) == [(number,)]


def test_a_stricter_commit_is_kept(server):
    with connect(server.database_url(), options="-c synchronous_commit=remote_apply") as session:
        assert session.run(SETTINGS)[0][0] == "remote_apply"


def test_a_commit_that_fails_behind_a_pooler_is_an_error(server, pooler):
    server.sql("CREATE TABLE once (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    with connect(pooler) as session:
        with pytest.raises(psycopg.errors.UniqueViolation):
            session.run(b"INSERT INTO once VALUES (1), (1) RETURNING n")
        with pytest.raises(psycopg.errors.DivisionByZero):
            session.run(b"INSERT INTO once SELECT 1 / n FROM generate_series(-1, 0) n")
        assert session.run(b"SELECT count(*) FROM once") == [(0,)]


def test_a_pooler_that_does_not_answer_is_given_up(pooler, monkeypatch):
    with connect(pooler) as waiting, connect(pooler) as holder, holder.transaction():
        with (
            pytest.raises(psycopg.OperationalError, match="No answer"),
            gevent.Timeout(0.05, psycopg.OperationalError("No answer.")),
        ):
            waiting.run(b"SELECT 1")
        assert waiting.broken
        monkeypatch.setattr(sessions, "timeout_from_conninfo", lambda _: 0.05)
        with pytest.raises(psycopg.OperationalError):
            connect(pooler)


def test_the_orm_keeps_nothing_on_a_pooled_server(db, pooler):
    settings = connection.settings_dict | database_settings(pooler)
    del settings["OPTIONS"]["pool"]
    orm = connections["pooled"] = load_backend(settings["ENGINE"]).DatabaseWrapper(
        settings, "pooled"
    )
    try:
        assert not isinstance(orm.chunked_cursor().cursor, psycopg.ServerCursor)
        with transaction.atomic("pooled"), orm.chunked_cursor() as cursor:
            assert isinstance(cursor.cursor, psycopg.ServerCursor)
            cursor.execute(SETTINGS.decode())
            assert cursor.fetchall() == [("on", "on", "10s")]
    finally:
        orm.close()
        del connections["pooled"]


def test_a_host_that_failed_is_tried_last(server, monkeypatch):
    tried, real = [], psycopg.Connection.connect.__func__
    url = server.database_url().replace("@", f"@127.0.0.1:{(dead := free_port())},")

    def noting(cls, conninfo, **params):
        tried.append(int(params["port"]))
        return real(cls, conninfo, **params)

    monkeypatch.setattr(psycopg.Connection, "connect", classmethod(noting))
    for _ in range(2):
        Session.connect(**conninfo_to_dict(url)).close()
    assert [port == dead for port in tried] == [True, False, False]


@pytest.mark.slow
def test_a_query_that_a_pooler_holds_is_given_up_only_for_a_new_primary(
    server, tmp_path, monkeypatch
):
    monkeypatch.setattr(sessions, "_RECHECK_SECONDS", 0.05)
    old = Cluster(tmp_path)
    old._password = server._password
    try:
        old.start_servers()
        with running_pgbouncer(tmp_path, *old.for_pooler(), pool_mode="transaction") as url:
            other = server.database_url().partition("@")[2]
            with connect(url.replace("/postgres", f",{other}"), connect_timeout=2) as session:
                assert session.run(b"SELECT 1 FROM pg_sleep(0.5)") == [(1,)]
                old.postgres.kill(signal.SIGQUIT)
                time.sleep(0.2)  # for PgBouncer to drop its servers, so the query finds none
                with pytest.raises(psycopg.OperationalError), gevent.Timeout(60):
                    session.run(b"SELECT 1")
                assert session.broken
    finally:
        old.discard()


@pytest.mark.slow
def test_nothing_is_read_from_a_pooled_server_that_has_become_a_standby(db, tmp_path, monkeypatch):
    monkeypatch.setattr(sessions, "_TRUSTED_SECONDS", 0)
    old = Cluster(tmp_path)
    try:
        old.start_servers()
        options = {"pool_mode": "transaction", "server_login_retry": 0}
        with running_pgbouncer(tmp_path, *old.for_pooler(), **options) as url:
            settings = connection.settings_dict | database_settings(url)
            del settings["OPTIONS"]["pool"]
            orm = load_backend(settings["ENGINE"]).DatabaseWrapper(settings)
            with connect(url) as session, closing(orm):
                orm.cursor().execute("SELECT 1")
                old.postgres.kill(signal.SIGINT)
                (old._servers.postgres_folder / "standby.signal").touch()
                old.postgres.start()
                eventually(lambda: is_standby(url))
                with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
                    session.run(b"SELECT 1")
                with pytest.raises(OperationalError, match="during recovery"):
                    orm.cursor().execute("SELECT 1")
    finally:
        old.discard()


def is_standby(url):
    with suppress(psycopg.OperationalError), psycopg.connect(url) as server:
        return server.execute("SELECT pg_is_in_recovery()").fetchone()[0]


def test_the_orm_takes_a_read_only_server_as_away_and_leaves_it(transactional_db):
    with connection.cursor() as cursor:
        cursor.execute("SET default_transaction_read_only = on")
        with pytest.raises(OperationalError, match="read-only"):
            cursor.execute("DELETE FROM runs_run")
    read_only = connection.connection
    connection.close()
    assert read_only.closed
