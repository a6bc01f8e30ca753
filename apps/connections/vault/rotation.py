"""Key rotation, in steps that each leave every secret readable by every running process."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.apps import apps
from django.db import transaction
from django.utils import timezone

from apps.accounts import audit
from apps.accounts.actors import Actor
from apps.connections.models import AccountKey, SealedRow
from apps.connections.vault import keys, master_keys, sealing
from apps.connections.vault.master_keys import MasterKey

# A process may have sealed a value under a key just before it was retired, and store it just
# after. So the key stays until a later rotation, at least this much later, has swept again.
RETIRED_KEY_GRACE = timedelta(hours=1)


@dataclass(slots=True)
class Rotation:
    accounts: int = 0
    resealed: int = 0
    deleted_keys: int = 0


def rotate_keys(*, new_master: bool, now: datetime) -> Rotation:
    """Gives every account a new key, and leaves all keys wrapped by the current master key."""
    master = keys.proven_master_key()
    if new_master:
        master_keys.rotate_master_key()
        master = master_keys.current_key()
    done = Rotation()
    for account_id in AccountKey.objects.values_list("account_id", flat=True).distinct():
        key_id = _replace_account_key(actor=Actor.system(account_id), master=master)
        done.resealed += _reseal(account_id, key_id)
        retired = AccountKey.objects.filter(account_id=account_id, retired_at__isnull=False)
        done.deleted_keys += retired.filter(retired_at__lt=now - RETIRED_KEY_GRACE).delete()[0]
        for key in retired:
            wrapped = master.wrap(keys.unwrap(key))
            retired.filter(id=key.id).update(wrapped=wrapped, wrapped_by=master.name)
        done.accounts += 1
    return done


def _replace_account_key(*, actor: Actor, master: MasterKey) -> UUID:
    key = keys.new_key(actor.account_id, master)
    with transaction.atomic():
        current = AccountKey.objects.filter(account_id=actor.account_id, retired_at=None)
        current.update(retired_at=timezone.now())
        key.save(force_insert=True)
        audit.record(actor=actor, action="key.rotated", subject=key.id)
    return key.id


def _reseal(account_id: int, key_id: UUID) -> int:
    count = 0
    for model in apps.get_models():
        if not issubclass(model, SealedRow):
            continue
        rows = model._default_manager.filter(account_id=account_id)
        for row in rows:
            if sealing.key_id_of(bytes(row.sealed)) != key_id:
                sealed = sealing.seal_for(row, sealing.unseal_row(row))
                # If the row has changed meanwhile, its new value is the one to keep.
                count += rows.filter(pk=row.pk, sealed=row.sealed).update(sealed=sealed)
    return count
