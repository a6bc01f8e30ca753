"""`zapcore up`: the whole stack, in the foreground."""

import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from zapcore.errors import Unavailable
from zapcore.launcher import greeting
from zapcore.launcher.home import Home
from zapcore.launcher.listener import claim_port, is_healthy, local_url
from zapcore.launcher.postgres import postgres_is_ready, prepare_postgres
from zapcore.launcher.processes import Program
from zapcore.launcher.redis_server import prepare_redis, redis_is_ready
from zapcore.launcher.supervisor import Supervisor

# Keys are left out: an operator who gives them in the environment wants them off the disk.
SHARED_SETTINGS = (
    "DATABASE_URL",
    "REDIS_URL",
    "ZAPCORE_EGRESS_ALLOW",
    "ZAPCORE_SMTP_URL",
    "ZAPCORE_URL",
)
ROLE_STOP_SECONDS = 45  # a call in flight may take 30


class Stop(BaseException):
    """A signal asked the stack to stop."""


def run_stack(*, host: str, port: int, workers: int, web_workers: int) -> None:
    home = Home.from_environment()
    with home.exclusive(), claim_port(host, port) as listener:
        os.environ["ZAPCORE_HOME"] = str(home.path)
        os.environ["ZAPCORE_URL"] = os.environ.get("ZAPCORE_URL") or local_url(listener)
        shared = {name: os.environ[name] for name in SHARED_SETTINGS if os.environ.get(name)}
        with home.sharing_settings(shared), suppress(Stop), _supervising() as supervisor:
            _start_servers(supervisor, home)
            welcome = _prepare_database()
            try:
                roles = _roles(listener, workers, web_workers)
                supervisor.start(roles, until=partial(is_healthy, listener))
            finally:  # there is no second chance to show the token
                _greet(welcome, shared, listener)
            print(f"zapcore is ready at {local_url(listener)}, with its data in {home.path}.")
            sys.stdout.flush()
            supervisor.watch()


@contextmanager
def _supervising() -> Iterator[Supervisor]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)

    def ignore_signals() -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)

    def stop(*_: object) -> None:
        ignore_signals()
        raise Stop

    for number in numbers:
        signal.signal(number, stop)
    supervisor = Supervisor()
    try:
        yield supervisor
    finally:
        ignore_signals()
        supervisor.stop()


def _start_servers(supervisor: Supervisor, home: Home) -> None:
    if not os.environ.get("DATABASE_URL"):
        supervisor.start([prepare_postgres(home)], until=partial(postgres_is_ready, home))
    if not os.environ.get("REDIS_URL"):
        supervisor.start([prepare_redis(home)], until=partial(redis_is_ready, home))


def _prepare_database() -> dict[str, str] | None:
    """In a child, so that this process, which lives on, never loads Django."""
    program = Program("prepare", own_command("prepare"), stop_seconds=5)
    process = program.start(subprocess.PIPE)
    try:
        output, _ = process.communicate()
    finally:
        program.stop(process)
    if process.returncode != 0:
        raise Unavailable("zapcore did not start.")
    return dict(json.loads(output)) if output.strip() else None


def _roles(listener: socket.socket, workers: int, web_workers: int) -> list[Program]:
    role = partial(Program, stop_seconds=ROLE_STOP_SECONDS)
    web = own_command("web", "--checked", f"--fd={listener.fileno()}", f"--workers={web_workers}")
    return [
        role("web", web, pass_fds=[listener.fileno()]),
        role("worker", own_command("worker", "--checked", "--beat")),
        # A second can start a heavy lane while the first is frozen.
        *[role("worker", own_command("worker", "--checked"))] * min(workers - 1, 1),
        *[role("worker", own_command("worker", "--checked", "--fast-only"))] * (workers - 2),
    ]


def own_command(*arguments: str) -> list[str]:
    return [sys.executable, os.path.abspath(sys.argv[0]), *arguments]


def _greet(welcome: dict[str, str] | None, shared: dict[str, str], listener: socket.socket) -> None:
    if welcome:
        public_url = shared["ZAPCORE_URL"].rstrip("/")
        local = local_url(listener)
        print(greeting.describe_first_start(welcome, public_url=public_url, local_url=local))
    for notice in greeting.list_notices(shared):
        print(notice)
