"""Renewing VAULT_TOKEN. Each process does it, since each host may have a token of its own."""

import os

import gevent

from apps.connections.vault.master_keys import VaultError, vault_client
from zapcore.runtime.outages import log_sparingly

RETRY_SECONDS = 5.0
SHORTEST_GAP_SECONDS, LONGEST_GAP_SECONDS = 0.5, 3600.0


def keep_renewing_token() -> None:
    """Call it once in a process that lives on."""
    if os.environ.get("ZAPCORE_TRANSIT_KEY"):
        gevent.spawn(_keep_renewing)


def _keep_renewing() -> None:
    while True:
        gevent.sleep(renew_token())


def renew_token() -> float:
    """Returns the seconds until it should be done again."""
    import hvac.exceptions  # only an installation that uses it pays for it

    try:
        tokens = vault_client().auth.token
        token = tokens.lookup_self()["data"]
        if token["expire_time"] is None:
            return LONGEST_GAP_SECONDS
        left = tokens.renew_self()["auth"]["lease_duration"] if token["renewable"] else token["ttl"]
    except (hvac.exceptions.VaultError, VaultError, OSError) as error:
        cause = type(error).__name__
        log_sparingly("vault", f"VAULT_TOKEN could not be renewed ({cause}). See docs/vault.md.")
        return RETRY_SECONDS
    if not token["renewable"] or left < token.get("period", token["creation_ttl"]):
        log_sparingly(
            "vault token's end",
            f"VAULT_TOKEN expires in {left:,} s, and Vault will not extend it. "
            "Replace it with a periodic token, as docs/vault.md describes.",
        )
    return min(max(float(left) / 3, SHORTEST_GAP_SECONDS), LONGEST_GAP_SECONDS)
