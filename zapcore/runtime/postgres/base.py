"""Django's PostgreSQL backend, on our sessions. Django looks for a module of this name."""

from functools import cached_property
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from django.db.utils import DatabaseErrorWrapper, OperationalError

from zapcore.runtime.db import drop_sessions
from zapcore.runtime.postgres.sessions import Session


class _Errors(DatabaseErrorWrapper):
    """A server that has turned read-only is away, though Django calls that an internal error."""

    wrapper: Any

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
            self.wrapper.close_at = 0  # beat's connection is in no pool
            drop_sessions()
            raise OperationalError(*error.args) from error
        super().__exit__(kind, error, traceback)


class DatabaseWrapper(base.DatabaseWrapper):
    @cached_property
    def wrap_database_errors(self) -> DatabaseErrorWrapper:
        return _Errors(self)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if self.pool:
            return super().get_new_connection(conn_params)
        self.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        return Session.connect(**conn_params)

    def _set_autocommit(self, autocommit: bool) -> None:
        super()._set_autocommit(autocommit)  # type: ignore[misc]
        if not autocommit and self.connection.preamble:
            with self.wrap_database_errors:
                self.connection.execute(self.connection.preamble)

    def create_cursor(self, name: str | None = None) -> Any:
        if self.autocommit:
            self.connection.require_primary()
        return super().create_cursor(name)

    def chunked_cursor(self) -> Any:
        """Behind a pooler, a cursor on the server cannot outlive a transaction."""
        self.ensure_connection()
        if self.connection.preamble and not self.in_atomic_block:
            return self.cursor()
        return super().chunked_cursor()
