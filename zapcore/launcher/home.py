"""ZAPCORE_HOME: the data, the generated keys, and how commands find the running stack."""

import fcntl
import json
import os
import re
import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from zapcore.errors import Conflict, Unavailable

# A socket's path holds 107 bytes, its own name included, and libpq splits a host at commas.
PLAIN_SOCKET_FOLDER = re.compile(r"[A-Za-z0-9_./-]{1,90}")


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def from_environment(cls) -> Home:
        named = os.environ.get("ZAPCORE_HOME")
        path = Path(named).expanduser().resolve() if named else _default_path()
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise Unavailable(f"Cannot use {path} as ZAPCORE_HOME: {error.strerror}.") from error
        if not os.access(path, os.R_OK | os.W_OK | os.X_OK):
            raise Unavailable(f"Cannot use {path} as ZAPCORE_HOME: this user cannot write to it.")
        return cls(path)

    @property
    def postgres_folder(self) -> Path:
        return self.path / "postgres"

    @property
    def postgres_socket(self) -> Path:
        return _socket_folder(self.path) / self.postgres_folder.name / ".s.PGSQL.5432"

    @property
    def redis_socket(self) -> Path:
        return _socket_folder(self.path) / "redis.sock"

    def embedded_database_url(self) -> str:
        return f"postgresql:///postgres?user=zapcore&port=5432&host={self.postgres_socket.parent}"

    def embedded_redis_url(self) -> str:
        return f"unix://{self.redis_socket}"

    def secret_key(self) -> str:
        """Django's signing key, made on first use."""
        path = self.path / "secret_key"
        if not path.exists():
            with self._draft(secrets.token_urlsafe(48)) as draft, suppress(FileExistsError):
                os.link(draft, path)
        return path.read_text().strip()

    @contextmanager
    def sharing_settings(self, settings: dict[str, str]) -> Iterator[None]:
        """Show other commands the settings that `up` runs with, so they act on the same stack."""
        path = self.path / "stack.json"
        with self._draft(json.dumps(settings, indent=2)) as draft, open(draft) as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            os.replace(draft, path)
            try:
                yield
            finally:
                path.unlink(missing_ok=True)

    def shared_settings(self) -> dict[str, str]:
        """The settings of the running stack. A file that no one holds was left by a crash."""
        with suppress(FileNotFoundError), (self.path / "stack.json").open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return dict(json.load(file))
        return {}

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Be the only stack on this home. The kernel lifts the lock however the holder ends."""
        with (self.path / "up.lock").open("a+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                lock.seek(0)
                raise Conflict(
                    f"zapcore is already running on {self.path} (process {lock.read()}). "
                    "Stop it, or give this one another ZAPCORE_HOME."
                ) from None
            lock.truncate(0)
            lock.write(str(os.getpid()))
            lock.flush()
            yield

    @contextmanager
    def _draft(self, text: str) -> Iterator[str]:
        """A private file that is complete on disk before it gets its real name."""
        descriptor, name = tempfile.mkstemp(dir=self.path)
        try:
            with open(descriptor, "w") as file:
                file.write(text)
                file.flush()
                os.fsync(file)
            yield name
        finally:
            Path(name).unlink(missing_ok=True)


def is_listening(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def _default_path() -> Path:
    if os.geteuid() == 0:
        return Path("/var/lib/zapcore")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "zapcore"


@cache
def _socket_folder(path: Path) -> Path:
    """A name for the folder that fits in a socket address, valid for the life of this process."""
    if PLAIN_SOCKET_FOLDER.fullmatch(str(path / "postgres")):
        return path
    return Path(f"/proc/self/fd/{os.open(path, os.O_PATH)}")
