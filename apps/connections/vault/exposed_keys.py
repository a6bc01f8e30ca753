"""Seals the keys that were stored as plain Basic user names. A migration marks rows to look at."""

import logging
from uuid import UUID

from django.db import transaction

from apps.connections.entry import secret_names
from apps.connections.models import Connection
from apps.connections.vault.keyring import open_keyring, seal_keyring
from apps.integrations.access import auth_of, governing
from apps.integrations.basic_keys import has_login, user_fields, without_logins
from apps.integrations.registry import get_app
from zapcore.runtime.outages import outage_behind

logger = logging.getLogger(__name__)


def seal_exposed_keys() -> None:
    due = Connection.objects.filter(sealing_due=True).values_list("id", flat=True)
    for connection_id in list(due):
        try:
            _seal(connection_id)
        except Exception as error:  # it stays due, and its neighbours are sealed
            if outage_behind(error):
                raise
            logger.warning("Connection %s could not be checked for keys: %s", connection_id, error)


@transaction.atomic
def _seal(connection_id: UUID) -> None:
    rows = Connection.objects.select_for_update(no_key=True).filter(id=connection_id)
    for row in rows:
        app = get_app(row.app)
        is_basic = user_fields(governing(app, row.fields), auth_of(app, row.fields))
        if is_basic or any(map(has_login, row.fields.values())):
            keyring = open_keyring(row)
            for name in secret_names(app, row.fields | keyring.secrets) & row.fields.keys():
                key = keyring.secrets[name] = row.fields.pop(name)
                row.label = without_logins(row.label).replace(str(key), "[redacted]")
                row.problem = row.problem.replace(str(key), "[redacted]")
            row.sealed = seal_keyring(row, keyring)
        row.sealing_due = False
        row.save(update_fields=["fields", "sealed", "label", "problem", "sealing_due"])
