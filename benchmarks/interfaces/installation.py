"""What takes no input, and what the operator does to a whole installation."""

import json
import re
import time

from benchmarks.interfaces.bench import Timing
from benchmarks.interfaces.runs import FORMAT_AMOUNT
from benchmarks.interfaces.zaps import new_connection
from tests.support.stack import Stack

_SECRETS = """
from apps.accounts.services import create_account
from apps.connections.vault.secrets import put_secret
from zapcore.runtime.pooling import take_pool_back
take_pool_back()
for number in range({size}):
    if number % 10 == 0:
        account_id = create_account(name=f"{size}-{{number}}").account_id
    put_secret(account_id=account_id, name=f"secret-{{number}}", value="never sent")
"""


def first_visits(bench, size):
    """A web process loads some things only when they are first asked for."""
    for session, path in (
        (bench.api, "/api/v1/usage"),
        (bench.api, "/api/v1/apps"),
        (bench.api, "/api/v1/openapi.json"),
        (bench.api, "/metrics"),
        (bench.browser, "/zaps"),
        (bench.browser, "/admin/"),
    ):
        with bench.timing(f"first visit: {path}"):
            session.get(bench.stack.url + path).raise_for_status()


def fixed_costs(bench, size):
    assert bench.call("/healthz", "GET", f"{bench.stack.url}/healthz").json()["status"] == "ready"
    for path in ("/usage", "/vars", "/apps", "/apps/slack", "/openapi.json", "/manifest-schema"):
        assert isinstance(bench.call(path, "GET", path).json(), dict)
    made = bench.call("make a connection", "POST", "/connections", json=new_connection("one"))
    assert made.json()["status"] == "active"
    assert bench.call("make a token", "POST", "/tokens", json={"name": "ci"}).json()["token"]
    operator = {"Authorization": f"Bearer {bench.stack.run('metrics_token').stdout.strip()}"}
    metrics = bench.call("/metrics of all", "GET", f"{bench.stack.url}/metrics", headers=operator)
    assert "zapcore_" in metrics.text
    assert "usage" in bench.command("--help", "--help")
    assert "create_account" in bench.command("help", "help")
    assert json.loads(bench.command("create_account", "create_account", "timed"))["token"]
    assert json.loads(bench.command("status", "status", "--json"))
    assert "Made" in bench.command("integration new", "integration", "new", bench.folder / "notes")
    valid = bench.command("validate that app", "integration", "validate", bench.folder / "notes")
    assert "Cases passed: 3" in valid


def starts_and_stops(bench, size):
    (folder := bench.folder / "another").mkdir()
    stack = Stack(folder)
    try:
        for name, action in (
            ("up, the first time", stack.start),
            ("stop", stack.stop),
            ("up again", stack.start),
        ):
            began = time.perf_counter()
            action()
            bench.record(f"command: {name}", Timing(1000 * (time.perf_counter() - began), 0, 0))
        assert stack.is_healthy()
    finally:
        stack.discard()


def secrets(bench, size):
    bench.stack.run("shell", "-c", _SECRETS.format(size=size))
    resealed = re.search(r"re-encrypted: ([\d,]+)", bench.command("rotate_keys", "rotate_keys"))
    assert int(resealed[1].replace(",", "")) >= size


def runs_in_a_backup(bench, size):
    zap = bench.api.start_zap({"steps": [FORMAT_AMOUNT]})
    bench.send(zap, [{"amount": 12.5}])
    [run] = bench.api.finished_runs(zap)
    copy = """INSERT INTO runs_finishedrun
        SELECT made.* FROM runs_finishedrun t, generate_series(1, %s::int) n, jsonb_populate_record(
            t, jsonb_build_object('id', left(t.id::text, 24) || left(md5(n::text), 12))) made
        WHERE t.id = %s"""
    bench.stack.sql(copy, [size, run["execution_id"]])
    file, folder = bench.folder / "backup", bench.folder / f"restored-{size}"
    bench.command("backup", "backup", file)
    folder.mkdir()
    with bench.timing("command: restore into a new home"):
        Stack(folder).run("restore", file)
    Stack(folder).run("backup", again := folder / "backup")
    assert again.stat().st_size > 0.99 * file.stat().st_size
    bench.stack.sql("DELETE FROM runs_finishedrun WHERE zap_id = %s", [zap["workflow_id"]])
