"""What the log and the health checks say while a server is away, full or read-only."""

import errno
import os
import signal
import subprocess
import time

import pytest
import requests
from gevent.event import Event

from tests.support.stack import Stack
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

MAKE_WRITABLE = "BEGIN READ WRITE; ALTER DATABASE postgres RESET ALL; COMMIT"
COUNTING = {"steps": [{"id": "n", "app": "storage", "action": "increment", "input": {"key": "n"}}]}


def failing(stack, path="/healthz"):
    return requests.get(stack.url + path, timeout=60).json().get("failing", [])


def send(zap):
    return requests.post(zap["hook_url"], json={"noise": os.urandom(4000).hex()}, timeout=60)


@pytest.mark.parametrize(
    ("program", "check", "name"),
    [("postgres", "postgres", "PostgreSQL"), ("redis-server", "redis", "Redis")],
)
def test_an_absent_server_is_named_without_a_traceback(own_stack, program, check, name):
    stack = own_stack.start()
    client = stack.first_account()
    zap = client.start_zap(COUNTING)
    [server] = stack.children(program)
    stack.process.send_signal(signal.SIGSTOP)  # or it would start the server again
    server.send_signal(signal.SIGINT)
    eventually(lambda: check in failing(stack))
    taken = send(zap).ok
    assert taken == (check == "redis")
    time.sleep(12)  # for each of the frequent sweeps to meet it, after its wait for a connection
    assert not client.get("/workflows").ok or taken
    stack.process.send_signal(signal.SIGCONT)

    eventually(lambda: not failing(stack), timeout=60)
    assert send(zap).ok
    assert {run["status"] for run in client.finished_runs(zap, 1 + taken)} == {"completed"}
    assert f"{name} is not available" in stack.output()
    assert "Traceback" not in stack.output()


def make_read_only(stack):
    stack.sql("ALTER DATABASE postgres SET default_transaction_read_only = on")
    stack.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE pid != pg_backend_pid() AND backend_type = 'client backend'"
    )


def test_a_read_only_database_shows_until_it_is_put_right(own_stack):
    stack = own_stack.start()
    client = stack.first_account()
    zap = client.start_zap(COUNTING)
    make_read_only(stack)
    eventually(lambda: "PostgreSQL takes no writes" in stack.output())
    eventually(lambda: failing(stack) == failing(stack, "/healthz/hooks") == ["postgres"])
    assert [send(zap).status_code for _ in range(3)] == [503] * 3
    assert client.post(f"/workflows/{zap['workflow_id']}/off").status_code == 503
    assert "read-only" in stack.run("status", check=False).stdout

    stack.sql(MAKE_WRITABLE)
    eventually(lambda: send(zap).ok)
    eventually(lambda: not failing(stack))
    assert client.finished_runs(zap)[0]["status"] == "completed"
    eventually(lambda: client.post(f"/workflows/{zap['workflow_id']}/off").ok)
    assert "Traceback" not in stack.output()


def test_calls_that_span_an_outage_longer_than_their_lease_are_not_repeated(own_stack, mock_api):
    own_stack.env["ZAPCORE_LEASE_SECONDS"] = "5"
    stack, answer = own_stack.start(), Event()
    client = stack.first_account()
    call = {"url": mock_api.on("POST", "/pay", lambda _: answer.wait(60) and {}), "json": {}}
    zap = client.start_zap(
        {"steps": [{"id": "a", "app": "http", "action": "request", "input": call}]}
    )
    send(zap)
    eventually(lambda: mock_api.calls)
    make_read_only(stack)
    eventually(lambda: stack.sql("SELECT FROM runs_run WHERE lease_expires_at < now()"))
    stack.sql(MAKE_WRITABLE)
    eventually(lambda: stack.sql("SELECT FROM runs_run WHERE lease_expires_at > now()"))
    assert stack.sql("SELECT rescues FROM runs_run") == [(0,)]
    answer.set()
    assert client.finished_runs(zap)[0]["status"] == "completed"
    assert len(mock_api.calls) == 1


@pytest.fixture
def small_disk(tmp_path):
    """A stack whose home is a file system of its own."""
    stack = Stack(tmp_path)
    stack.home.path.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=128m,mode=700", "tmpfs", stack.home.path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("This user may not mount a file system.")
    try:
        yield stack
    finally:
        stack.discard()
        print(stack.output())
        subprocess.run(["umount", stack.home.path], check=True)


def fill(path):
    with pytest.raises(OSError) as full, path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))
    assert full.value.errno == errno.ENOSPC


def test_a_full_disk_shows_until_there_is_room(small_disk):
    stack = small_disk.start()
    client = stack.first_account()
    zap = client.start_zap(COUNTING)
    fill(ballast := stack.home.path / "ballast")

    eventually(lambda: "postgres" in failing(stack, "/healthz/hooks"))  # before any hook has come
    statuses = [send(zap).status_code for _ in range(20)]
    assert 503 in statuses and set(statuses) <= {200, 503}
    assert "postgres" in failing(stack)
    assert "No space left on device" in stack.output()

    ballast.unlink()
    eventually(lambda: not failing(stack), timeout=60)
    assert send(zap).ok
    runs = client.finished_runs(zap, statuses.count(200) + 1)
    assert {run["status"] for run in runs} == {"completed"}
    assert "Traceback" not in stack.output()

    stack.stop()
    fill(ballast)
    refused = stack.run("up", "--port=0", check=False)
    assert "No space left on device" in refused.stderr and "Traceback" not in refused.stderr
    ballast.unlink()
    assert len(stack.start().first_account().runs(zap)) == len(runs)
