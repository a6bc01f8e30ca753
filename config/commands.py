"""Django's management commands, with plain words for a server that is not there."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.conf import settings
from django.core.management import call_command, execute_from_command_line
from django.db import OperationalError
from redis import RedisError

from apps.accounts.smtp import backend_for
from zapcore.errors import Refusal, Unavailable
from zapcore.launcher.home import Home
from zapcore.launcher.postgres import postgres_is_ready
from zapcore.net.http.proxy import configured_proxy
from zapcore.net.policy import configured_policy
from zapcore.runtime.objectstore import configured_store
from zapcore.runtime.pooling import set_pool_aside
from zapcore.runtime.redis import client
from zapcore.runtime.schema import check_schema


def run_command(arguments: list[str]) -> None:
    with _explaining_database_faults():
        execute_from_command_line(["zapcore", *arguments])


def prepare() -> None:
    """Check the settings and migrate. On the first start, print the welcome as a JSON line."""
    with _explaining_database_faults():
        django.setup()
        from apps.connections.key_fingerprints import record_keys
        from apps.connections.vault.exposed_keys import seal_exposed_keys

        _check_settings()
        try:
            client().ping()
        except RedisError as error:
            raise Unavailable(f"Cannot use the Redis server in REDIS_URL: {error}") from error
        check_schema(about_to_migrate=True)
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        record_keys()
        _check_app_keys()
        seal_exposed_keys()
        call_command("first_start")
        _report_missing_keys()


def check_host() -> None:
    """Refuse unless the database is migrated, and this host has the keys that belong to it."""
    with _explaining_database_faults():
        django.setup()
        from apps.connections.key_fingerprints import check_master_key_names, check_secret_key

        _check_settings()
        check_schema()
        check_secret_key()
        check_master_key_names()
        _check_app_keys()


def _check_settings() -> None:
    try:
        configured_policy()
        configured_proxy()
        client()
    except ValueError as error:
        raise Refusal(str(error)) from error
    configured_store()
    if settings.ZAPCORE_SMTP_URL:
        backend_for(settings.ZAPCORE_SMTP_URL)


def _check_app_keys() -> None:
    from apps.integrations.partners.lookup import check_keys

    check_keys()


def _report_missing_keys() -> None:
    """The stack still starts: hooks must be taken, and runs wait until the key is back."""
    from apps.connections.vault.keys import check_master_keys

    try:
        check_master_keys()
    except Unavailable as error:
        print(f"Connections cannot be used, so runs that need one wait. {error}", file=sys.stderr)


@contextmanager
def _explaining_database_faults() -> Iterator[None]:
    set_pool_aside()
    try:
        yield
    except OperationalError as error:
        home = Home(settings.ZAPCORE_HOME)
        if home.embedded_database_url() == settings.DATABASE_URL and not postgres_is_ready(home):
            raise Unavailable(
                f"zapcore is not running on {home.path}. Start it with `zapcore up`, or set "
                "ZAPCORE_HOME or DATABASE_URL to the stack that you mean."
            ) from error
        raise Unavailable(f"Cannot use the PostgreSQL server: {error}") from error
