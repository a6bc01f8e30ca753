"""Whether the database has exactly this code's migrations.

It goes by the names of files, so that it costs one query, and works in beat, which loads no app.
"""

from importlib.util import find_spec
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from zapcore import __version__
from zapcore.errors import Conflict


def check_schema(*, about_to_migrate: bool = False) -> None:
    applied, known = set(MigrationRecorder(connection).applied_migrations()), _known_migrations()
    if unknown := applied - known:
        raise Conflict(
            f"The database was migrated by a newer zapcore than this one, {__version__}: it has "
            f"{_first_of(unknown)}. Install that release here, or restore a backup from before the "
            "upgrade."
        )
    if (missing := known - applied) and not about_to_migrate:
        raise Conflict(
            f"The database is not ready for zapcore {__version__}: it lacks {_first_of(missing)}. "
            "Run `zapcore prepare`, or restart `zapcore up`."
        )


def _known_migrations() -> set[tuple[str, str]]:
    packages = [app.partition(".apps.")[0] for app in settings.ALL_APPS]
    return {
        (package.rpartition(".")[2], file.stem)
        for package in packages
        for folder in getattr(find_spec(package), "submodule_search_locations", ())
        for file in Path(folder).glob("migrations/[!_]*.py")
    }


def _first_of(migrations: set[tuple[str, str]]) -> str:
    more = f" and {len(migrations) - 1} more" if len(migrations) > 1 else ""
    return f"the migration {'.'.join(min(migrations))}{more}"
