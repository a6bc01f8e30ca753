"""Notices to an account. They are rows; `mailing` sends them on."""

from collections.abc import Iterable
from uuid import UUID

from apps.accounts.models import Notification
from apps.accounts.text import storable


def notify(
    *,
    account_id: int,
    kind: str,
    title: str,
    body: str,
    link: str = "",
    zap_id: UUID | None = None,
    run_id: UUID | None = None,
    lineage: Iterable[str] = (),
    member_id: int | None = None,
    for_owners: bool = True,
) -> Notification:
    """Store a notice in the caller's transaction, so it exists exactly when its cause does."""
    return Notification.objects.create(
        account_id=account_id,
        kind=kind,
        title=storable(title),
        body=storable(body),
        link=link,
        zap_id=zap_id,
        run_id=run_id,
        lineage=list(lineage),
        member_id=member_id,
        for_owners=for_owners,
    )
