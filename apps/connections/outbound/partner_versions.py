"""The version of a partner's app that may work with given connections."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from uuid import UUID

from apps.integrations.partners.listings import listing_of
from apps.integrations.partners.published import Published, Use
from apps.integrations.partners.selection import choose_version
from zapcore.runtime.db import Statements, uuid_array

_SQL = Statements(Path(__file__).with_suffix(".sql"))


def version_for(
    uses: Sequence[Use], connection_ids: Iterable[UUID | None], *, lot: object
) -> Published:
    """The uses are all of one app."""
    key, ids = uses[0].app, set(filter(None, connection_ids))
    has_choice = len(listing_of(key).ids) > 1
    rows = _SQL["fields"].run(ids=uuid_array(ids)) if ids and has_choice else []
    return choose_version(key, lot=lot, uses=uses, connections=[fields for (fields,) in rows])
