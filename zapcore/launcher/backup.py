"""`zapcore backup` and `zapcore restore`: PostgreSQL's own programs, in the server's version."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from zapcore.errors import Conflict, Refusal, Unavailable
from zapcore.launcher.home import Home
from zapcore.launcher.postgres import find_programs, postgres_is_ready, prepare_postgres
from zapcore.launcher.processes import Program
from zapcore.launcher.redis_server import prepare_redis, redis_is_ready
from zapcore.launcher.supervisor import Supervisor
from zapcore.launcher.up import own_command
from zapcore.runtime.postgres.sessions import is_behind_pooler


def back_up(file: Path) -> None:
    """The file is private, and replaces an earlier one only when it is whole."""
    try:
        with tempfile.TemporaryDirectory(dir=file.parent) as folder, _database() as url:
            if _is_empty(url):
                raise Refusal("The database is empty. Check ZAPCORE_HOME and DATABASE_URL.")
            draft = Path(folder, file.name)
            draft.touch(0o600)
            _run("pg_dump", url, "--format=custom", f"--file={draft}")
            draft.replace(file)
    except OSError as error:
        raise Refusal(f"Cannot write {file}: {error.strerror}.") from error


def restore(file: Path, *, check: bool) -> None:
    major = major_of(file)
    with _database(oldest=major) as url:
        if not _is_empty(url):
            raise Conflict(
                "The database is not empty. Restore into a new ZAPCORE_HOME, or a new database "
                "in DATABASE_URL."
            )
        options = "--single-transaction", "--no-owner", "--no-acl"
        try:
            _run("pg_restore", url, *options, file.absolute())
        except Unavailable as error:
            if "unsupported version" in str(error):
                raise Conflict(f"The backup needs PostgreSQL {major} or later.") from None
            raise
        with _connect(url) as server:
            server.execute("ANALYZE")
        print("The backup is restored.", flush=True)
        if check and not _check_connections():
            print("To check its connections, start zapcore and run `zapcore check_connections`.")


def major_of(backup: Path) -> int:
    """The version of PostgreSQL that its header names, or 0. An older pg_restore cannot say."""
    with suppress(OSError), backup.open("rb") as file:
        if found := re.search(rb"\0(\d\d)\.\d", file.read(256)):
            return int(found[1])
    return 0


def _check_connections() -> bool:
    """False if it could not: the keys may not be here yet, or the backup needs migrating."""
    home, supervisor = Home.from_environment(), Supervisor()
    try:
        if not (os.environ.get("REDIS_URL") or redis_is_ready(home)):  # for the rate limits
            supervisor.start([prepare_redis(home)], until=partial(redis_is_ready, home))
        return subprocess.call(own_command("check_connections")) == 0
    finally:
        supervisor.stop()


@contextmanager
def _database(oldest: int = 0) -> Iterator[str]:
    """Its URL. An embedded server that is not running is started for the length of the block."""
    home = Home.from_environment()
    if url := os.environ.get("DATABASE_URL") or home.shared_settings().get("DATABASE_URL"):
        yield _of_primary(url)
        return
    url = home.embedded_database_url().replace("/proc/self/", f"/proc/{os.getpid()}/")
    if postgres_is_ready(home):
        yield url
        return
    supervisor = Supervisor()
    with home.exclusive():
        try:
            server = prepare_postgres(home, oldest)
            supervisor.start([server], until=partial(postgres_is_ready, home))
            yield url
        finally:
            supervisor.stop()


def _of_primary(url: str) -> str:
    """Of several hosts, unless the URL itself asks for another."""
    with suppress(psycopg.ProgrammingError):  # connecting explains it
        options = conninfo_to_dict(url)
        if "," in str(options.get("host")) and "target_session_attrs" not in options:
            return make_conninfo(url, target_session_attrs="primary")
    return url


def _connect(url: str) -> psycopg.Connection:
    try:
        return psycopg.connect(url, autocommit=True, connect_timeout=5)
    except psycopg.ProgrammingError:  # its text would show the password
        raise Refusal("DATABASE_URL is not a PostgreSQL URL.") from None
    except psycopg.OperationalError as error:
        raise Unavailable(f"Cannot use the PostgreSQL server: {error}") from error


def _is_empty(url: str) -> bool:
    with _connect(url) as server:
        return not server.execute("SELECT FROM pg_stat_user_tables").rowcount


def _run(name: str, url: str, *arguments: str | Path) -> None:
    with _connect(url) as server:
        if is_behind_pooler(server):  # its `SET search_path` would stay for the next client
            raise Refusal(f"{name} cannot share a pooler. Name PostgreSQL itself in DATABASE_URL.")
        programs = find_programs(server.info.server_version // 10_000, None)
    options = conninfo_to_dict(url)
    env = dict(os.environ)
    if password := options.pop("password", None):  # any user can read a command line
        env["PGPASSWORD"] = str(password)
    target = f"--dbname={make_conninfo('', **options)}"
    status, output = Program(
        name, [programs / name, "--no-password", target, *arguments], env
    ).run()
    if status != 0:
        raise Unavailable(f"{name} failed, and nothing was changed:\n{output.strip()}")
