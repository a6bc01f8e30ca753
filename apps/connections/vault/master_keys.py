"""The master keys that wrap account keys: in HashiCorp Vault, the environment or the home folder.

The first of those that is configured wraps new keys. Any of them may unwrap, which is what lets
an operator move from one key, or one kind, to another while processes keep running.
"""

import base64
import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.keywrap import aes_key_unwrap, aes_key_wrap
from django.conf import settings

from zapcore.errors import Conflict, Unavailable

KEY_BYTES = 32
TRANSIT_SECONDS = 10


class VaultError(Unavailable):
    """Secrets cannot be read or written until the operator mends the keys. Nothing is lost."""


class LocalKey:
    def __init__(self, text: str, source: str) -> None:
        try:
            standard = text.strip().replace("-", "+").replace("_", "/")
            self._key = base64.b64decode(standard, validate=True)
        except ValueError:
            self._key = b""
        if len(self._key) != KEY_BYTES:
            raise VaultError(
                f"A master key in {source} is not {KEY_BYTES} bytes in base64, "
                f"as made by `openssl rand -base64 {KEY_BYTES}`."
            )
        self.name = f"local:{hashlib.sha256(self._key).hexdigest()[:16]}"

    def wrap(self, key: bytes) -> bytes:
        return aes_key_wrap(self._key, key)

    def unwrap(self, wrapped: bytes) -> bytes:
        return aes_key_unwrap(self._key, wrapped)


class TransitKey:
    """A key that never leaves HashiCorp Vault."""

    def __init__(self, path: str) -> None:
        self.name = f"transit:{path}"
        mount, _, self._key = path.rpartition("/")
        self._mount = mount or "transit"

    def wrap(self, key: bytes) -> bytes:
        reply = self._call("encrypt_data", plaintext=base64.b64encode(key).decode())
        return str(reply["data"]["ciphertext"]).encode()

    def unwrap(self, wrapped: bytes) -> bytes:
        reply = self._call("decrypt_data", ciphertext=wrapped.decode())
        return base64.b64decode(reply["data"]["plaintext"])

    def rotate(self) -> None:
        self._call("rotate_key")

    def _call(self, operation: str, **arguments: str) -> Any:
        import hvac.exceptions  # only an installation that uses it pays for it

        transit = vault_client().secrets.transit
        try:
            return getattr(transit, operation)(name=self._key, mount_point=self._mount, **arguments)
        except (hvac.exceptions.VaultError, OSError) as error:
            raise VaultError(
                f"HashiCorp Vault could not use the master key {self.name} "
                f"({type(error).__name__}). Check VAULT_ADDR, VAULT_TOKEN and ZAPCORE_TRANSIT_KEY."
            ) from error


MasterKey = LocalKey | TransitKey


def vault_client() -> Any:
    import hvac

    url, token = os.environ.get("VAULT_ADDR"), os.environ.get("VAULT_TOKEN")
    if not (url and token):
        raise VaultError("ZAPCORE_TRANSIT_KEY also needs VAULT_ADDR and VAULT_TOKEN.")
    return hvac.Client(url, token, timeout=TRANSIT_SECONDS)


def configured_keys() -> Iterator[MasterKey]:
    """Read afresh each time, so that a running process sees a key that rotation has added."""
    if path := os.environ.get("ZAPCORE_TRANSIT_KEY"):
        yield TransitKey(path)
    if listed := os.environ.get("ZAPCORE_MASTER_KEY"):
        yield from (LocalKey(text, "ZAPCORE_MASTER_KEY") for text in listed.split(","))
    if (file := _key_file()).exists():
        yield from (LocalKey(text, str(file)) for text in file.read_text().split())


def find_key(name: str) -> MasterKey:
    for key in configured_keys():
        if key.name == name:
            return key
    raise VaultError(
        f"The stored secrets need the master key {name}, which is missing or has been replaced. "
        "Restore it in ZAPCORE_MASTER_KEY, ZAPCORE_TRANSIT_KEY or ZAPCORE_HOME/master.key."
    )


def current_key() -> MasterKey:
    """The key that wraps from now on. With none configured, one is made in the home folder."""
    if key := next(configured_keys(), None):
        return key
    with _locked_home():
        return next(configured_keys(), None) or _add_home_key()


def rotate_master_key() -> None:
    key = current_key()
    if isinstance(key, TransitKey):
        key.rotate()
    elif os.environ.get("ZAPCORE_MASTER_KEY"):
        raise Conflict(
            "The master key comes from ZAPCORE_MASTER_KEY. Add a new key there, "
            "as docs/vault.md describes, and rotate without --master."
        )
    else:
        with _locked_home():
            _add_home_key()


def _key_file() -> Path:
    return Path(settings.ZAPCORE_HOME, "master.key")


@contextmanager
def _locked_home() -> Iterator[None]:
    """Keeps other processes out, and makes what was renamed in the folder durable on leaving."""
    home = _key_file().parent
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = os.open(home, os.O_RDONLY)
    try:
        with open(home / "master.key.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
            os.fsync(folder)
    finally:
        os.close(folder)


def _add_home_key() -> LocalKey:
    """Puts a new key first. Older ones stay, because backups of the database need them."""
    file = _key_file()
    text = base64.b64encode(os.urandom(KEY_BYTES)).decode()
    draft = file.with_suffix(".new")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as out:
        out.write(f"{text}\n{file.read_text() if file.exists() else ''}")
        out.flush()
        os.fsync(out.fileno())
    draft.replace(file)
    return LocalKey(text, str(file))
