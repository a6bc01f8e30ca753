"""A statement keeps the plan that it was given while its tables were empty."""

import re

from django.db import connection

from tests.support.stack import ROOT
from zapcore.runtime import db

PARAMETER = re.compile(r"%\((\w+)\)[sb]")
FIRST_COLUMNS = """
    SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid, 1, true) FROM pg_index
    WHERE indpred IS NULL OR pg_get_expr(indpred, indrelid) LIKE '%_id IS NOT NULL)'
"""


def plan_of(server, statement):
    server.execute("DEALLOCATE ALL")
    server.execute(b"PREPARE it AS " + statement._sql)
    nulls = f"({', '.join(['NULL'] * len(statement._names))})" if statement._names else ""
    return server.execute(f"EXPLAIN (FORMAT JSON) EXECUTE it{nulls}").fetchone()[0][0]["Plan"]


def nodes_of(plan):
    yield plan
    for child in plan.get("Plans", ()):
        yield from nodes_of(child)


def test_no_lookup_reads_a_whole_index(transactional_db):
    settings = connection.get_connection_params() | {"prepare_threshold": None}
    with db._StatementSession.connect(**settings) as server:
        server.execute("VACUUM ANALYZE")
        first_columns = dict(server.execute(FIRST_COLUMNS))
        scans = [
            (f"{path.name} {name}", node["Index Name"], node["Index Cond"])
            for path in (ROOT / "apps").rglob("*.sql")
            for name, statement in db.Statements(path).items()
            for node in nodes_of(plan_of(server, statement))
            if node.get("Index Name") in first_columns and " = " in node.get("Index Cond", "")
        ]
    assert len(scans) > 50
    whole_reads = [
        f"{statement} reads {index}"
        for statement, index, condition in scans
        if not re.search(rf"\b{first_columns[index]}\b", condition)
        and not index.startswith("runs_finishedrun")  # a day only grows, and is soon planned anew
    ]
    assert not whole_reads


def test_analysing_a_queue_table_reads_a_small_sample(db):
    """One column with the default target would bring the whole sample back."""
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT DISTINCT attstattarget FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped
            AND attrelid IN ('runs_run'::regclass, 'runs_runstep'::regclass)"""
        )
        assert cursor.fetchall() == [(5,)]
