"""AES-256-GCM under the account's key. A sealed value is the key's id, a nonce, the ciphertext."""

import os
from uuid import UUID

from cryptography.exceptions import InvalidTag

from apps.connections.models import SealedRow
from apps.connections.vault import keys
from apps.connections.vault.master_keys import VaultError

_KEY_ID_BYTES = 16
_NONCE_BYTES = 12
_HEADER_BYTES = _KEY_ID_BYTES + _NONCE_BYTES


def seal_for(row: SealedRow, plaintext: bytes) -> bytes:
    """Store the result in the row's `sealed`: key rotation reaches nothing else."""
    key_id = keys.current_key_id(row.account_id)
    nonce = os.urandom(_NONCE_BYTES)
    cipher = keys.cipher(row.account_id, key_id)
    return key_id.bytes + nonce + cipher.encrypt(nonce, plaintext, _bound_to(row))


def unseal_row(row: SealedRow) -> bytes:
    sealed = bytes(row.sealed)
    try:
        cipher = keys.cipher(row.account_id, key_id_of(sealed))
        nonce = sealed[_KEY_ID_BYTES:_HEADER_BYTES]
        return cipher.decrypt(nonce, sealed[_HEADER_BYTES:], _bound_to(row))
    except InvalidTag, ValueError:
        raise VaultError("A stored secret is damaged, or was copied from another row.") from None


def key_id_of(sealed: bytes) -> UUID:
    return UUID(bytes=sealed[:_KEY_ID_BYTES])


def _bound_to(row: SealedRow) -> bytes:
    return f"{row.account_id}:{row.binding}".encode()
