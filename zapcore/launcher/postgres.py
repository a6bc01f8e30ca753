"""The embedded PostgreSQL: a real server on a private Unix socket."""

import os
import pwd
import re
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from zapcore.errors import Unavailable
from zapcore.launcher import conda
from zapcore.launcher.home import Home, is_listening
from zapcore.launcher.processes import Program, unprivileged_user

OLDEST_MAJOR = 14  # Django's floor
FETCHED_MAJOR = 17
INSTALL_PATTERNS = ("usr/lib/postgresql/*/bin/postgres", "usr/pgsql-*/bin/postgres")
ENVIRONMENT = {"PATH": os.defpath, "LC_ALL": "C"}

# Written to postgresql.conf on each start; ALTER SYSTEM overrides them.
TUNING = {
    "fsync": "on",
    "synchronous_commit": "on",
    "max_connections": "300",
    "shared_buffers": "256MB",
    "work_mem": "16MB",
    "wal_buffers": "16MB",
    # Alike, so that the log's files are used again. Every commit waits while a new one is made.
    "min_wal_size": "1GB",
    "max_wal_size": "1GB",
    "backend_flush_after": "256kB",  # else the kernel writes a large run out in one burst
    "checkpoint_timeout": "10min",
    "random_page_cost": "1.1",
    # Every statement is short, and compiling one costs more than running it.
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    # The table of unfinished runs turns over in seconds.
    "autovacuum_naptime": "5s",
    "autovacuum_vacuum_cost_limit": "2000",
    "timezone": "UTC",
    "log_timezone": "UTC",
    "log_min_messages": "fatal",  # lesser errors reach the client that caused them
    "log_line_prefix": "%m postgres ",
    # Statements and row details would carry users' data into the log.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}


def prepare_postgres(home: Home, oldest: int = 0) -> Program:
    """Make the data folder if need be, and return the server that runs on it.

    A new folder is of at least the `oldest` major version.
    """
    folder = home.postgres_folder
    user = unprivileged_user()
    version_file = folder / "PG_VERSION"
    major = int(version_file.read_text()) if version_file.exists() else None
    programs = find_programs(major, user, oldest)
    if major is None:
        _create_cluster(folder, programs, user)
    if user and folder.stat().st_uid != user.pw_uid:  # restored from a backup, say
        for path in (*folder.rglob("*"), folder):
            os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
    folder.chmod(0o700)
    settings = "".join(f"{name} = '{value}'\n" for name, value in TUNING.items())
    (folder / "postgresql.conf").write_text(settings)
    descriptor = os.open(folder, os.O_RDONLY)
    data = _by_descriptor(descriptor)
    server = Program(
        "postgres",
        [programs / "postgres", "-D", data, "-k", data, "-h", "", "-p", "5432"],
        env=ENVIRONMENT,
        cwd=Path("/"),
        user=user,
        pass_fds=[descriptor],
        stop_signal=signal.SIGINT,  # SIGTERM would wait for every client to leave
        stop_seconds=60,
    )
    return _with_fast_compression(server)


def _with_fast_compression(server: Program) -> Program:
    """lz4 packs payloads several times faster than the default, but a build may lack it."""
    command = [*server.command, "-c", "default_toast_compression=lz4"]
    status, _ = replace(server, command=[*command, "-C", "default_toast_compression"]).run()
    return replace(server, command=command) if status == 0 else server


def postgres_is_ready(home: Home) -> bool:
    """Whether the server takes connections, by the status line that pg_ctl also reads."""
    if not is_listening(home.postgres_socket):
        return False
    try:
        lines = (home.postgres_folder / "postmaster.pid").read_text().splitlines()
    except FileNotFoundError:
        return False
    return len(lines) >= 8 and lines[7].strip() == "ready"


def _by_descriptor(descriptor: int) -> str:
    """A short path to an inherited folder, which works although its parents are private."""
    return f"/proc/self/fd/{descriptor}/."


def find_programs(major: int | None, user: pwd.struct_passwd | None, oldest: int = 0) -> Path:
    """The programs of that major version, or for a new data folder the newest installed."""
    installed = dict(_installed_versions(user))
    major = major or max(oldest, max(installed, default=FETCHED_MAJOR))
    return installed.get(major) or conda.fetch("postgresql", str(major))


def _installed_versions(user: pwd.struct_passwd | None) -> Iterator[tuple[int, Path]]:
    servers = {path for pattern in INSTALL_PATTERNS for path in Path("/").glob(pattern)}
    if on_path := shutil.which("postgres"):
        servers.add(Path(on_path).resolve())
    for server in sorted(servers):
        try:
            _, output = Program("postgres", [server, "--version"], cwd=Path("/"), user=user).run()
        except PermissionError:  # installed where only root can reach it
            continue
        found = re.search(r"\(PostgreSQL\) (\d+)", output)
        if found and int(found[1]) >= OLDEST_MAJOR and server.with_name("initdb").exists():
            yield int(found[1]), server.parent


def _create_cluster(folder: Path, programs: Path, user: pwd.struct_passwd | None) -> None:
    with _draft_folder(folder, user) as descriptor:
        status, output = Program(
            "initdb",
            [
                programs / "initdb",
                f"--pgdata={_by_descriptor(descriptor)}",
                "--username=zapcore",
                "--auth-local=trust",  # the socket is in a folder that no one else can enter
                "--auth-host=reject",
                "--encoding=UTF8",
                "--locale=C.UTF-8",
                "--wal-segsize=2",  # every commit waits while a new segment is filled with zeros
            ],
            env=ENVIRONMENT,
            cwd=Path("/"),
            user=user,
            pass_fds=[descriptor],
        ).run()
        if status != 0:
            raise Unavailable(f"PostgreSQL could not make its data folder {folder}:\n{output}")


@contextmanager
def _draft_folder(folder: Path, user: pwd.struct_passwd | None) -> Iterator[int]:
    """An empty folder that takes the real name once filled, so that a crash leaves no half."""
    if folder.exists() and any(folder.iterdir()):
        raise Unavailable(f"{folder} is not empty, and is not a PostgreSQL data folder.")
    draft = folder.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    if user:
        os.chown(draft, user.pw_uid, user.pw_gid)
    descriptor = os.open(draft, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
    draft.rename(folder)
