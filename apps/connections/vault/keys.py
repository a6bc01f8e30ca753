"""Each account's keys: made on first use, stored wrapped, and kept unwrapped only in memory."""

from functools import cache, lru_cache
from pathlib import Path
from uuid import UUID

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from apps.accounts.shared_reads import read_together
from apps.connections.key_fingerprints import check_master_key_names
from apps.connections.models import AccountKey
from apps.connections.vault import master_keys
from apps.connections.vault.master_keys import MasterKey, VaultError
from zapcore.runtime.db import Row, Statements, borrowed_connection, uuid_array

_SQL = Statements(Path(__file__).with_suffix(".sql"))
_NOT_ITS_KEY = "A stored secret names a key that this account does not have."


def current_key_id(account_id: int) -> UUID:
    """Never cached, so that nothing is sealed under a key that was retired long ago."""
    current = AccountKey.objects.filter(account_id=account_id, retired_at=None)
    with borrowed_connection():
        if key_id := current.values_list("id", flat=True).first():
            return key_id
    key = new_key(account_id, proven_master_key())
    with borrowed_connection():
        AccountKey.objects.bulk_create([key], ignore_conflicts=True)
        return current.values_list("id", flat=True).get()


def new_key(account_id: int, master: MasterKey) -> AccountKey:
    wrapped = master.wrap(AESGCM.generate_key(256))
    return AccountKey(account_id=account_id, wrapped=wrapped, wrapped_by=master.name)


def proven_master_key() -> MasterKey:
    """The current master key, once this process has shown that it can read what others wrote.

    Without that proof, a lost or mistyped key would quietly split the secrets between two keys.
    """
    with borrowed_connection():
        newest = AccountKey.objects.order_by("-created_at").first()
        if not newest:
            check_master_key_names()
    if newest:
        unwrap(newest)
    return master_keys.current_key()


def check_master_keys() -> None:
    """Raises VaultError unless each master key that wraps an account's key can be used."""
    for key in AccountKey.objects.distinct("wrapped_by"):
        unwrap(key)


def unwrap(key: AccountKey) -> bytes:
    return master_keys.find_key(key.wrapped_by).unwrap(bytes(key.wrapped))


@lru_cache(maxsize=20_000)
def cipher(account_id: int, key_id: UUID) -> AESGCM:
    owner, wrapped, master = _read_key(key_id)
    if owner != account_id:
        raise VaultError(_NOT_ITS_KEY)
    return AESGCM(master.unwrap(wrapped))


@read_together
def _read_key(key_ids: set[UUID]) -> dict[UUID, Row | VaultError]:
    """Its account, its wrapped bytes and their master key, which is looked for once for all."""
    find_master = cache(master_keys.find_key)
    found: dict[UUID, Row | VaultError] = {id_: VaultError(_NOT_ITS_KEY) for id_ in key_ids}
    for id_, owner, wrapped, wrapped_by in _SQL["read"].run(ids=uuid_array(key_ids)):
        try:
            found[id_] = owner, wrapped, find_master(wrapped_by)
        except VaultError as error:
            found[id_] = error
    return found
