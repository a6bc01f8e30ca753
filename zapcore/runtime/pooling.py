"""A command reaches PostgreSQL directly at first, and through Django's pool once it has answered.

A pool keeps trying a server that is down, and then reports a timeout instead of the cause. But
without one, each release of a connection ends a server process, and the next query starts one.
"""

from django.db import connection

_ASIDE = "POOL_ASIDE"


def set_pool_aside() -> None:
    connection.settings_dict[_ASIDE] = connection.settings_dict["OPTIONS"].pop("pool")


def take_pool_back() -> None:
    if _ASIDE in connection.settings_dict:
        connection.ensure_connection()
        connection.close()
        connection.settings_dict["OPTIONS"]["pool"] = connection.settings_dict.pop(_ASIDE)
