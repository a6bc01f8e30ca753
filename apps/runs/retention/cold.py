"""Objects in cold storage, each encrypted under a key of its own.

An object is listed for deletion before it is written, and its key is stored by the transaction
that takes it off that list. So a crash leaves nothing readable, and nothing forgotten.
"""

import zlib
from datetime import datetime, timedelta

import gevent
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.connections.vault import sealing
from apps.runs.models import Archive, Discard
from zapcore.errors import Unavailable
from zapcore.runtime.db import release_connection
from zapcore.runtime.objectstore import ObjectStore, configured_store

_NONCE = bytes(12)  # a key encrypts one message
_TIME_TO_KEEP = timedelta(hours=1)
_PAGE = 1000


class Overtaken(Exception):
    """What an object was written from has changed meanwhile."""


class Unreadable(Unavailable):
    """The bucket answers, but has lost or changed this object."""


def write(account_id: int, content: bytes) -> Archive:
    """Store the content and read it back. The row is unsaved: `keep` it or `abandon` it."""
    archive, key = Archive(account_id=account_id), AESGCM.generate_key(256)
    archive.sealed = sealing.seal_for(archive, key)
    Discard.objects.create(name=_name(archive), due_at=timezone.now() + _TIME_TO_KEEP)
    packed = gevent.get_hub().threadpool.apply(zlib.compress, (content,))
    _store().put(_name(archive), AESGCM(key).encrypt(_NONCE, packed, None))
    if read(archive) != content:
        raise Unavailable("Cold storage did not give back what was written to it.")
    return archive


def keep(archive: Archive) -> None:
    """Call this in the transaction that begins to rely on the object."""
    unexpired = Discard.objects.filter(name=_name(archive), due_at__gt=timezone.now())
    if not unexpired.delete()[0]:
        raise Overtaken
    archive.save(force_insert=True)


def abandon(archive: Archive) -> None:
    _store().delete(_name(archive))
    Discard.objects.filter(name=_name(archive)).delete()


def read(archive: Archive) -> bytes:
    key = sealing.unseal_row(archive)
    if (stored := _store().get(_name(archive))) is None:
        raise Unreadable(f"The archive {archive.pk} is missing from cold storage.")
    try:
        packed = AESGCM(key).decrypt(_NONCE, stored, None)
    except InvalidTag:
        raise Unreadable(f"The archive {archive.pk} in cold storage is damaged.") from None
    content: bytes = gevent.get_hub().threadpool.apply(zlib.decompress, (packed,))
    return content


def discard(archives: QuerySet[Archive]) -> None:
    """Destroy their keys. `delete_discarded` then removes the objects."""
    while page := list(archives.only("account_id")[:_PAGE]):
        listed = [Discard(name=_name(archive), due_at=timezone.now()) for archive in page]
        with transaction.atomic():
            Discard.objects.bulk_create(listed, ignore_conflicts=True)
            Archive.objects.filter(pk__in=[archive.pk for archive in page]).delete()


def delete_discarded(*, now: datetime, account_id: int | None = None) -> None:
    due = Discard.objects.filter(due_at__lte=now)
    if account_id is not None:
        due = due.filter(name__startswith=f"{account_id}/")
    while names := list(due.values_list("name", flat=True)[:_PAGE]):
        for name in names:
            _store().delete(name)
        Discard.objects.filter(name__in=names).delete()


def _name(archive: Archive) -> str:
    return f"{archive.account_id}/{archive.pk}"


def _store() -> ObjectStore:
    if (store := configured_store()) is None:
        raise Unavailable("This needs cold storage, but ZAPCORE_ARCHIVE_URL is not set.")
    release_connection()
    return store
