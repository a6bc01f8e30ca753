"""Large runs, and many runs."""

import json

import requests
from aiohttp import web

from benchmarks.stand_in import URL, step
from tests.support.waiting import eventually

# It calls nothing, and fails unless the amount is a number.
FORMAT_AMOUNT = {"id": "sum", "app": "formatter", "action": "format_number"}
FORMAT_AMOUNT["input"] = {"value": "{{trigger.amount}}"}
_COPY_RUN = """
WITH copies AS (
    INSERT INTO runs_run
    SELECT made.* FROM runs_run t, generate_series(1, %(count)s::int) n, jsonb_populate_record(
        t, jsonb_build_object('id', left(t.id::text, 24) || left(md5(n::text), 12))) made
    WHERE t.zap_id = %(zap)s RETURNING id
)
INSERT INTO runs_runstep
SELECT made.* FROM runs_runstep t, copies, jsonb_populate_record(
    t, jsonb_build_object('run_id', copies.id)) made
WHERE t.run_id IN (SELECT id FROM runs_run WHERE zap_id = %(zap)s)
"""
_ARCHIVE = """
from apps.runs.models import FinishedRun
from apps.runs.retention.archives import archive_runs
archive_runs(1, FinishedRun.objects.filter(zap_id="{workflow_id}"))
"""


def unfinished_runs(bench, size):
    zap = bench.api.start_zap({"steps": [{"id": "wait", "delay": {"for": "7d"}}]})
    one = f"/workflows/{zap['workflow_id']}"
    bench.send(zap, [{"n": n} for n in range(size)])
    bench.wait_for(zap, "waiting", size)
    assert "Runs" in bench.visit("the overview", "/")
    assert "wait" in bench.visit("their Zap's page", f"/zaps/{zap['workflow_id']}")
    assert b"zapcore_" in bench.call("/metrics", "GET", f"{bench.stack.url}/metrics").content
    for name, verb, status in (
        ("pause their Zap", "pause", "held"),
        ("resume it", "resume", "waiting"),
        ("turn it off", "off", "held"),
        ("turn it on again", "on", "waiting"),
    ):
        bench.call(name, "POST", f"{one}/{verb}")
        bench.wait_for(zap, status, size)
    in_order = zap["definition"] | {"concurrency": 1}
    assert bench.call("give it a concurrency", "PUT", one, json=in_order).json()["version"] == 2
    bench.call("delete it", "DELETE", one)
    bench.wait_for(zap, "cancelled", size)


def runs_that_wait_for_an_event(bench, size):
    zap = bench.api.start_zap({"steps": [{"id": "open", "wait": {"event": "{{trigger.shop}}"}}]})
    bench.send(zap, [{"shop": f"shop {size}"}] * size)
    run = f"/workflows/{zap['workflow_id']}/run"
    bench.call("run one by hand", "POST", run, json={"trigger": {"shop": "other"}})
    bench.wait_for(zap, "waiting", size + 1)
    assert "/runs/0" in bench.visit("list them", "/runs?status=waiting")
    assert "/runs/0" not in bench.visit("list those that need approval", "/runs?status=approval")
    bench.call("wake one", "POST", "/events", json={"key": "other"})
    bench.wait_for(zap, "completed", 1)
    bench.call("wake all", "POST", "/events", json={"key": f"shop {size}", "data": {"open": True}})
    bench.wait_for(zap, "completed", size + 1)


def runs_held_for_review(bench, size):
    """All but one are copies, since so many real failures would open the circuit breaker."""
    bench.outside.routes["/orders"] = lambda *_: web.Response(status=504)
    order = step("order", "http", "request", url=f"{URL}/orders", json="{{trigger}}")
    zap = bench.api.start_zap({"steps": [order]})
    bench.send(zap, [{"order": 1}])
    bench.wait_for(zap, "held", 1)
    bench.stack.sql(_COPY_RUN, {"zap": zap["workflow_id"], "count": size - 1})
    bench.wait_for(zap, "held", size)
    assert "order" in bench.visit("review them", "/runs/review")
    assert "/runs/review" in bench.visit("what needs a person", "/attention")
    bench.api.call("POST", f"/workflows/{zap['workflow_id']}/pause")
    held = [run["execution_id"] for run in bench.api.runs(zap)]
    for verb, ids in (("confirm", held[: size // 4]), ("release", held[-size // 4 :])):
        path, body = f"/executions/{verb}", {"execution_ids": ids}
        answer = bench.call(f"{verb} a quarter", "POST", path, json=body).json()
        assert answer["answered"] == size // 4
    rest = {"which": "all", "until": "2100-01-01T00:00Z", "confirm": 1}
    bench.submit("confirm the rest", f"/runs/review?zap={zap['workflow_id']}", rest)
    left = "SELECT FROM runs_run WHERE zap_id = %s AND hold = 'review'"
    assert not bench.stack.sql(left, [zap["workflow_id"]])
    bench.api.call("DELETE", f"/workflows/{zap['workflow_id']}")


def failed_runs(bench, size):
    zap = bench.api.start_zap({"steps": [FORMAT_AMOUNT]})
    zap_id = zap["workflow_id"]
    bench.send(zap, [{"amount": f"none of {n}."} for n in range(size)])
    bench.wait_for(zap, "failed", size)
    newest = bench.api.call("GET", f"/workflows/{zap_id}/executions")["results"]
    ids = [run["execution_id"] for run in newest]
    assert "/runs/0" in bench.visit("search them", f"/runs?zap={zap_id}&search=of+{size - 1}.")
    assert f"{size:,}" in bench.visit("count them for a replay", f"/runs/replay?zap={zap_id}")
    searched = f"/runs/replay?zap={zap_id}&search=of+{size - 1}."
    assert "sum" in bench.visit("count those that match a search", searched)
    bench.api.call("POST", f"/workflows/{zap_id}/pause")  # so that only the replay is timed
    bench.call("replay one", "POST", f"/executions/{ids[0]}/replay")
    page = {"workflow_id": zap_id, "limit": size // 20}
    replayed = bench.call("replay a twentieth", "POST", "/executions/replay", json=page).json()
    left = size - 1 - size // 20
    assert replayed["remaining"] == left, replayed
    for name, options in (("preview a replay of all", ["--dry-run"]), ("replay all", [])):
        printed = bench.command(name, "replay", "--account=1", f"--zap={zap_id}", *options)
        assert json.loads(printed.splitlines()[-1])["replayed"] == left
    bench.wait_for(zap, "held", size)
    cancelled = bench.call("cancel them", "POST", f"/workflows/{zap_id}/cancel").json()
    assert cancelled == {"cancelled": size}


def items_in_a_loop(bench, size):
    steps = [
        FORMAT_AMOUNT | {"id": name, "input": {"value": "{{item}}"}} for name in ("net", "tax")
    ]
    loop = {"id": "each", "loop": {"over": "{{trigger.items}}", "concurrency": 50, "steps": steps}}
    zap = bench.api.start_zap({"steps": [loop, FORMAT_AMOUNT]})
    bench.send(zap, [{"items": list(range(size)), "amount": "none"}])
    run_id = bench.api.finished_runs(zap, timeout=300)[0]["execution_id"]
    one, page = f"/executions/{run_id}", f"/runs/{run_id}"
    assert len(bench.call("read the run", "GET", one).json()["steps"]) == 2 * size + 2
    assert "Later steps" in bench.visit("its timeline", page)
    assert f"path={size - 1}&" in bench.visit("its last steps", f"{page}?start={2 * size}")
    assert "redo" in bench.visit("its replay form", f"{page}/replay")
    assert "net[0]" in bench.visit("a run", f"/admin/support/pastrun/{run_id}/change/")
    for name, options, first in (
        ("preview a replay of each item", {"from": "tax"}, "tax"),
        ("preview a replay on the latest version", {"version": "latest"}, "sum"),
    ):
        preview = bench.call(name, "POST", f"{one}/replay", json=options | {"dry_run": True})
        assert preview.json()["steps"][0]["step_id"] == first
    bench.api.call("POST", f"/workflows/{zap['workflow_id']}/pause")
    replay = bench.call("replay it", "POST", f"{one}/replay").json()
    assert [step["step_id"] for step in replay["steps"]] == ["sum"]
    assert "Later steps" in bench.visit("its timeline, unfinished", page)
    assert bench.call("cancel it", "POST", f"{one}/cancel").json()["status"] == "cancelled"


def kilobytes_of_data(bench, size):
    rows = [{"sku": f"A-{n:07}", "note": "x" * 60, "quantity": n % 9} for n in range(10 * size)]
    zap = bench.api.start_zap({"steps": [{"id": "note", "delay": {"for": "0s"}}]})
    one = f"/workflows/{zap['workflow_id']}"
    bench.send(zap, [{"rows": rows}])
    run_id = bench.api.finished_runs(zap)[0]["execution_id"]
    detail = bench.call("read a run with them", "GET", f"/executions/{run_id}").json()
    assert detail["trigger"] == {"rows": rows}
    assert "rows" in bench.visit("a timeline with them", f"/runs/{run_id}")
    found = f"/runs/{run_id}/data?part=Data&find={rows[-1]['sku']}"
    assert rows[-1]["sku"] in bench.visit("search their tree", found)
    assert "A-0000001" in bench.call("save it as a test", "GET", f"/executions/{run_id}/test").text
    samples = bench.call("fetch them as a sample", "POST", f"{one}/test").json()["samples"]
    assert samples == [{"rows": rows}]
    assert "rows" in bench.visit("show them as a sample", f"/zaps/{zap['workflow_id']}")
    picker = f"/zaps/{zap['workflow_id']}/data?at=note"
    assert "trigger.rows" in bench.visit("pick from them", picker)
    values = {"rows": rows[: len(rows) // 10]}
    assert bench.call("store a tenth as vars", "PUT", "/vars", json=values).json() == values
    assert bench.call("read those vars", "GET", "/vars").json() == values
    assert "A-0000001" in bench.visit("those vars", "/vars")
    content = b"%PDF" + bytes(1000 * size)
    requests.post(zap["hook_url"], files={"scan": ("scan.pdf", content)}, timeout=60)
    run = bench.api.run_detail(bench.api.finished_runs(zap, 2)[0])
    file = f"/executions/{run['execution_id']}/files/{run['trigger']['scan']['file_id']}"
    assert bench.call("download them as a file", "GET", file).content == content


def runs_in_cold_storage(bench, size):
    zap = bench.api.start_zap({"steps": [FORMAT_AMOUNT]})
    bench.send(zap, [{"amount": "none", "note": f"{n} " * 500} for n in range(size)])
    bench.wait_for(zap, "failed", size)
    [run] = bench.api.call("GET", f"/workflows/{zap['workflow_id']}/executions?limit=1")["results"]
    one = f"/executions/{run['execution_id']}"
    hot = bench.api.call("GET", one)
    unreported = "SELECT FROM runs_finishedrun WHERE unreported"  # which are not archived yet
    eventually(lambda: not bench.stack.sql(unreported), timeout=60)
    bench.stack.run("shell", "-c", _ARCHIVE.format(**zap))
    bench.wait_for(zap, "failed", 0)
    assert bench.call("read one", "GET", one).json() == hot
    bench.call("replay one from there", "POST", f"{one}/replay")
    eventually(lambda: bench.api.call("GET", one)["replays"] == 1)
    bench.wait_for(zap, "failed", 1)
    bench.api.call("POST", f"/workflows/{zap['workflow_id']}/pause")
    theirs = f"zap={zap['workflow_id']}"
    assert "/runs/0" in bench.visit("list them", f"/runs?{theirs}")
    assert "/runs/0" in bench.visit("search them", f"/runs?{theirs}&search=1+1+1")
    assert f"{size:,}" in bench.visit("count them for a replay", f"/runs/replay?{theirs}")
    half = {"workflow_id": zap["workflow_id"], "limit": size // 2}
    replayed = bench.call("replay half", "POST", "/executions/replay", json=half).json()
    assert replayed["remaining"] == size // 2
    report = bench.submit("replay the rest", "/runs/replay", {"zap": zap["workflow_id"]})
    assert str(size // 2) in bench.visit("its report", report)
    bench.wait_for(zap, "held", size)
    bench.api.call("DELETE", f"/workflows/{zap['workflow_id']}")
