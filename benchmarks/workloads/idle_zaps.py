"""Start-up, memory, sweeps, refilling Redis and hooks, with 5,000 idle Zaps and with 1,000,000.

`buffers` counts the pages that PostgreSQL touched, and `most` those of the costliest statement, for
one call. They hold on a busy machine. It needs the extension pg_stat_statements.
"""

import random
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from hashlib import md5
from pathlib import Path
from uuid import UUID

import psycopg

from benchmarks.engine import pick
from tests.support.waiting import eventually

ENV = {}
FEW, ZAPS_AN_ACCOUNT = 5000, 5
IDLE_SECONDS, HOOKS, QUEUED_RUNS, SUBSCRIPTIONS = 10, 200, 1000, 1000
_SEEDS = Path(__file__).parents[1] / "idle_zaps.sql"
_FIELDS = {"base_url": "http://127.0.0.1", "auth": "bearer", "token": "never-sent"}
_STATEMENTS = """
    SELECT (shared_blks_hit + shared_blks_read) / calls, shared_blks_hit + shared_blks_read, query
    FROM pg_stat_statements WHERE query !~ 'pg_stat_statements|checked_for = ' ORDER BY 1 DESC
"""
_OUTAGE = """
    INSERT INTO triggers_outage (began_at, ended_at, done_through)
    VALUES (now() - interval '1 hour', now(), repeat('0', 32)::uuid)
"""
_SIZE = "SELECT pg_database_size(current_database())"
_UNCHECKED = (
    "SELECT FROM triggers_subscription WHERE due_at < now() + interval '30 minutes' LIMIT 1"
)
_FALL_DUE = """
    UPDATE triggers_subscription s SET due_at = now(),
        checked_for = (SELECT version_id FROM zaps_zap WHERE id = s.zap_id) || ' ' || %s
    WHERE id = ANY (ARRAY(SELECT id FROM triggers_subscription ORDER BY id LIMIT %s))
"""
_UNANNOUNCED = "SELECT FROM accounts_notification WHERE awaits_triggers LIMIT 1"
# Their filter ends them, so they call nothing.
_QUEUE = """
    INSERT INTO runs_run (id, account_id, zap_id, version_id, status, event, size)
    SELECT (lpad(to_hex((extract(epoch FROM now()) * 1000)::bigint), 12, '0')
        || left(md5(id::text), 20))::uuid, account_id, id, version_id, 'queued',
        '{"trigger":{"amount":0}}', 24
    FROM zaps_zap WHERE id = ANY (%s)
"""


def measure(engine, n):
    stack, figures, seeded = engine.stack, {}, 0
    engine.client.call("POST", "/connections", {"app": "http", "name": "Any", "fields": _FIELDS})
    stack.sql("CREATE EXTENSION pg_stat_statements")
    stack.sql("ALTER SYSTEM SET shared_preload_libraries = pg_stat_statements")
    stack.stop()
    stack.start(*engine.options.up)
    for zaps in (FEW, max(n or 1_000_000, 2 * FEW)):
        began, [(size,)] = time.perf_counter(), stack.sql(_SIZE)
        seed(stack, engine.hook.rpartition("/")[2], seeded, zaps - 1)
        found = {"seed_s": round(time.perf_counter() - began)}
        found["bytes a Zap"] = (stack.sql(_SIZE)[0][0] - size) // (zaps - seeded)
        found |= measure_with(engine, zaps)
        for name, value in found.items():
            figures.setdefault(name, {})[zaps] = value
        seeded = zaps
    return {f"{name} at {zaps:,}": v for name, by in figures.items() for zaps, v in by.items()}


def seed(stack, zap_id, first, last):
    def run(statement):
        with psycopg.connect(stack.home.embedded_database_url()) as connection:
            connection.execute("SET session_replication_role = replica")
            connection.execute(statement, {"zap_id": zap_id, "first": first, "last": last})

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run, re.split(r"^-- name: .*", _SEEDS.read_text(), flags=re.MULTILINE)[1:]))
    stack.sql("VACUUM ANALYZE")
    stack.sql("CHECKPOINT")


def end_outages(stack):
    """A restart counts as one, and so does a stall. A sweep under way may write its row back."""
    while stack.sql("DELETE FROM triggers_outage RETURNING id"):
        time.sleep(3)
    eventually(lambda: not stack.sql(_UNANNOUNCED), timeout=60)
    stack.sql("DELETE FROM accounts_notification")  # an idle account has none


def measure_with(engine, zaps):
    stack, figures = engine.stack, {}

    @contextmanager
    def phase(name, *, stopped=False, outage=False):
        end_outages(stack)
        if outage:
            stack.sql(_OUTAGE)
        stack.sql("SELECT pg_stat_statements_reset()")
        before = 0 if stopped else engine.cpu_seconds().total()
        if stopped:
            stack.stop()
        began = time.perf_counter()
        yield
        figures[f"{name} s"] = round(time.perf_counter() - began, 1)
        spent = engine.cpu_seconds().total() - before
        statements = stack.sql(_STATEMENTS)
        figures[f"{name} cpu_s"] = round(spent, 2)
        figures[f"{name} buffers"] = sum(total for _, total, _ in statements)
        figures[f"{name} most"] = statements[0][0]
        for each, _, text in statements[:3]:
            print(
                f"{zaps:,} Zaps, {name}: {each} for {' '.join(text.split()):.300}", file=sys.stderr
            )

    with phase("start", stopped=True):
        stack.start(*engine.options.up)
    with phase("after an outage", outage=True):
        time.sleep(IDLE_SECONDS / 2)
    end_outages(stack)
    engine.settle()
    with phase("idle"):
        time.sleep(IDLE_SECONDS)
    figures["proportional mb"] = engine.memory()["proportional mb in all"]
    figures["redis kb"] = stack.redis().info("memory")["used_memory"] // 1000
    with phase("every sweep"):
        stack.run("shell", "-c", f"from {__name__} import sweep; sweep()")
    terms = stack.run("shell", "-c", f"from {__name__} import print_terms; print_terms()").stdout
    with phase("subscriptions"):  # their hourly check, beside all that an idle stack does
        stack.sql(_FALL_DUE, [terms.split()[-1], SUBSCRIPTIONS])
        time.sleep(IDLE_SECONDS)
    assert not stack.sql(_UNCHECKED)

    chosen = random.Random(zaps).sample(range(0, zaps, ZAPS_AN_ACCOUNT), QUEUED_RUNS)
    ids = [UUID(md5(b"%d" % number, usedforsecurity=False).hexdigest()) for number in chosen]
    base = engine.hook.rpartition("/")[0]
    engine.load(n=20, rate=20)
    with phase("hooks"):  # each to a Zap, and an account, that no process has met
        report = engine.load(hook=[f"{base}/{id_}" for id_ in ids[:HOOKS]], n=HOOKS, rate=40)
    figures |= pick(report, "ack_p50_ms", "ack_p99_ms", "to_a_p50_ms", "to_a_p99_ms")
    end_outages(stack)
    stack.sql(_QUEUE, [ids])
    with phase("refill"):
        stack.redis().flushall()
        eventually(lambda: not stack.sql("SELECT FROM runs_run LIMIT 1"), timeout=180)
    return figures


def print_terms():
    """In the stack's own environment, as `sweep` is."""
    from apps.triggers.subscriptions.upkeep import trigger_terms

    print(trigger_terms("github", "new_issue"))


def sweep():
    """In the stack's own environment."""
    from celery import current_app

    from config.sweeps import list_sweeps

    for name in list_sweeps():
        current_app.tasks[name].run()
