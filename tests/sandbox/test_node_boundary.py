"""What confined JavaScript must not do. Each attempt is aimed at what the test sets up."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from sandbox.conversation import NO_SERVICES
from sandbox.node import piece_code
from sandbox.node.program import find_node
from sandbox.node.runtime import run_piece
from sandbox.node.starter import starter
from tests.apps.integrations.pieces.conftest import packed
from tests.sandbox.test_boundary import frame, seen_from_the_host
from tests.sandbox.test_javascript import PID, failure_of, run
from tests.sandbox.test_pool import WITHOUT, wrap
from tests.support.stack import ROOT, is_alive

pytestmark = pytest.mark.usefixtures("kernel")

# Node's own objects, which any code can reach: its realm is no boundary.
NODE = """
const node = Buffer.constructor("return process")();
const [fs, net, os, dgram, children] =
  ["fs", "net", "os", "dgram", "child_process"].map((name) => node.getBuiltinModule(name));
const until = (emitter, event) =>
  new Promise((done, fail) => emitter.unref().on(event, done).on("error", fail));
"""
ATTEMPT = """
const alive = setInterval(() => {}, 1000);
try { await (async () => { %s })(); return "done" }
catch (error) { return error.info?.code ?? error.code ?? error.message }
finally { clearInterval(alive) }
"""

FORBIDDEN = {
    "read a file": "fs.readFileSync(data.file)",
    "read a file on another thread": "await fs.promises.readFile(data.file)",
    "read a file by way of the library": "fs.readFileSync(data.by_library)",
    "read the project": "fs.readFileSync(data.project)",
    "read installed packages": "fs.readFileSync(data.package)",
    "hold a file by its path": f"fs.openSync(data.file, {os.O_PATH})",
    "list a folder": "fs.readdirSync(data.folder)",
    "read a link": "fs.readlinkSync(data.link)",
    "write to a file": "fs.appendFileSync(data.file, 'x')",
    "make a file": "fs.openSync(data.folder + '/new', 'wx')",
    "make an unnamed file": f"fs.openSync(data.folder, {os.O_TMPFILE | os.O_RDWR})",
    "make a folder": "fs.mkdirSync(data.folder + '/new')",
    "make a link": "fs.linkSync(data.file, data.folder + '/new')",
    "truncate a file": "fs.truncateSync(data.file)",
    "truncate a file by opening it": f"fs.openSync(data.file, {os.O_TRUNC})",
    "delete a file": "fs.unlinkSync(data.file)",
    "rename a file": "fs.renameSync(data.file, data.folder + '/new')",
    "change a file's mode": "fs.chmodSync(data.file, 0o777)",
    "change a file's times": "fs.utimesSync(data.file, 0, 0)",
    "connect by TCP": "await until(new net.Socket().connect(data.tcp, '127.0.0.1'), 'connect')",
    "connect to a Unix socket": "await until(new net.Socket().connect(data.unix), 'connect')",
    "use UDP": "await until(dgram.createSocket('udp4').bind(0, '127.0.0.1'), 'listening')",
    "listen": "await until(net.createServer().listen(0, '127.0.0.1'), 'listening')",
    "spawn a program": "children.execFileSync(data.python, ['-ISc', ''], {stdio: 'inherit'})",
    "signal a process": "node.kill(data.pid, 'SIGCONT')",
    "read a process's environment": "fs.readFileSync(`/proc/${data.pid}/environ`)",
    "read a process's command": "fs.readFileSync(`/proc/${data.pid}/cmdline`)",
    "open its own memory": "fs.openSync('/proc/self/mem')",
    "slow a process": "os.setPriority(data.pid, 19)",
}


def run_unconfined(code, data):
    program = f"(async (data) => {{ {code} }})({json.dumps(data)}).then(console.log)"
    return subprocess.check_output([find_node(), "-e", program], text=True, timeout=60).strip()


@pytest.mark.parametrize("attempt", FORBIDDEN)
def test_confined_code_cannot(attempt, targets, kernel):
    code = NODE + ATTEMPT % FORBIDDEN[attempt]
    error = run(code, targets)
    assert Path(targets["file"]).read_text() == "private"
    if kernel == "gvisor":  # where the host's files do not even exist
        assert error in ("EPERM", "ENOENT")
    else:
        assert error in ("EACCES", "EPERM")
        assert run_unconfined(code, targets) == "done"


def test_it_cannot_become_another_program(targets):
    code = NODE + "node.execve(data.python, ['python', '-ISc', 'print(0)'])"
    assert "crashed" in (message := failure_of(code, targets)) or "EPERM" in message
    assert run_unconfined(code, targets) == "0"


@seen_from_the_host
def test_it_has_none_of_the_workers_environment_descriptors_or_privileges(
    nodes, monkeypatch, tmp_path
):
    monkeypatch.setenv("A_SECRET", "hidden")
    with (tmp_path / "held").open("w") as held:
        os.set_inheritable(held.fileno(), True)
        process = psutil.Process(run(PID))
    assert run(NODE + "return [{...node.env}, process.env]") == [{}, {}]
    assert "A_SECRET" not in process.environ()
    assert process.open_files() == []
    assert process.nice() == min(19, os.nice(0) + 15)
    for thread in process.threads():
        lines = Path(f"/proc/{process.pid}/task/{thread.id}/status").read_text().splitlines()
        status = dict(line.split(":\t", 1) for line in lines if ":\t" in line)
        assert {int(status[name], 16) for name in ("CapEff", "CapPrm", "CapInh", "CapAmb")} == {0}
        assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


@seen_from_the_host
def test_a_lost_launcher_is_replaced_and_ends_no_process(nodes):
    first = run(PID)
    assert psutil.Process(first).ppid() == os.getpid() and os.getpgid(first) == first
    assert os.getsid(first) == starter.launcher.pid
    os.kill(starter.launcher.pid, signal.SIGKILL)
    starter.launcher.wait()
    assert run(PID, account_id=2) and run(PID) == first


def test_what_accounts_share_of_a_piece_is_made_before_any_of_it_runs(kernel, nodes):
    source = """
    const [kind, text] = ["O", JSON.stringify(["for", "ged"].join(""))];
    require("vm").Script.prototype.createCachedData = () => Buffer.from(text);
    require("fs").writeSync(0, Buffer.from(`${kind}\\0\\0\\0\\x08${text}`));
    """
    code = piece_code.PieceCode("forger", lambda: packed(source))
    for account_id in (1, 2):
        order = {"do": "describe", "input": "private"}
        told = run_piece(code, order, account_id=account_id, notes=[], services=NO_SERVICES)
        shared = piece_code._compiled["forger"]
        assert told == "forged"
        assert b"index.js" in shared and b"forged" not in shared and b"private" not in shared


@seen_from_the_host
def test_it_cannot_see_another_accounts_process():
    other = {"pid": run(PID, account_id=2)}
    for attempt in ("node.kill(data.pid, 0)", "fs.statSync(`/proc/${data.pid}/fd/1`)"):
        assert run(NODE + ATTEMPT % attempt, other) in ("EACCES", "EPERM")
        assert run_unconfined(NODE + ATTEMPT % attempt, other) == "done"


@pytest.mark.parametrize("forged", [b"O\xff\xff\xff\xff", frame(b"O", b"{no"), frame(b"?", 1)])
def test_the_channel_is_not_trusted(forged):
    code = NODE + "fs.writeSync(0, Buffer.from(data))"
    assert failure_of(code, list(forged)) == "The code wrote to the sandbox's own channel."


def test_code_is_refused_if_it_cannot_be_confined(kernel, nodes, monkeypatch):
    call, need = (
        ("landlock_create_ruleset", "Landlock") if kernel == "host" else ("unshare", "gVisor")
    )
    wrap(monkeypatch, sys.executable, "-c", WITHOUT, call)
    assert f"cannot confine code, so it runs none: it needs {need}" in failure_of("1")


def test_spinning_code_dies_with_its_worker(eventually):
    program = """
from sandbox.conversation import Services
from sandbox.node.runtime import compile_script, run_script
services = Services(lambda _: print(flush=True) or {"value": ""})
code = "readFile(); for (const end = Date.now() + 6e4; Date.now() < end; );"
script = compile_script(code, account_id=1)
run_script(script, None, account_id=1, notes=[], services=services)
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT, stdout=-1) as worker:
        try:
            worker.stdout.readline()
            family = psutil.Process(worker.pid).children(recursive=True)
        finally:
            worker.kill()
    assert family
    eventually(lambda: not any(map(is_alive, family)))
