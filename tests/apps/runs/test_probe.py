import psycopg
import pytest
from django.conf import settings

from apps.runs import health, probe
from apps.runs.models import Run


@pytest.fixture
def server(transactional_db, monkeypatch):
    monkeypatch.setattr(probe, "FRESH_SECONDS", 0)
    with psycopg.connect(settings.DATABASE_URL, autocommit=True) as connection:
        yield connection


def test_it_leaves_no_run_behind(server):
    assert probe.Probe().problem() is None
    assert not Run.objects.exists()


def test_a_write_that_hangs_is_a_problem_and_is_not_repeated(server, monkeypatch, eventually):
    monkeypatch.setattr(probe, "PATIENCE_SECONDS", 0.05)
    check = probe.Probe()
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    with server.transaction():
        server.execute("LOCK runs_run IN SHARE MODE")
        eventually(lambda: check.problem() and server.execute(waiting).fetchone()[0])
        assert "has not committed a write" in check.problem()
        assert server.execute(waiting).fetchone() == (1,)
    eventually(lambda: check.problem() is None)


def test_a_write_that_is_refused_is_named(server):
    server.execute("ALTER TABLE runs_run ADD CONSTRAINT nothing_fits CHECK (false)")
    try:
        assert "nothing_fits" in probe.Probe().problem()
    finally:
        server.execute("ALTER TABLE runs_run DROP CONSTRAINT nothing_fits")


def test_a_hook_that_found_no_room_counts_although_the_probe_does(server):
    health.note_refused_hook(psycopg.errors.AdminShutdown("that is over once it answers"))
    assert "postgres" in health.check_health().passed
    health.note_refused_hook(psycopg.errors.DiskFull("No space left on device"))
    assert "No space left" in health.check_health().problems["postgres"]
