import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from zapcore.errors import Conflict
from zapcore.runtime.schema import check_schema


@pytest.fixture
def recorder(db):
    check_schema()
    return MigrationRecorder(connection)


@pytest.mark.parametrize("app", ["runs", "admin", "django_celery_beat"])
def test_a_missing_migration_is_named(recorder, app):
    recorder.record_unapplied(app, "0001_initial")
    with pytest.raises(Conflict, match=f"{app}.0001_initial. Run `zapcore prepare`"):
        check_schema()
    check_schema(about_to_migrate=True)


@pytest.mark.parametrize("about_to_migrate", [False, True])
@pytest.mark.parametrize("app", ["runs", "unheard_of"])
def test_a_newer_releases_migration_is_named(recorder, app, about_to_migrate):
    recorder.record_applied(app, "9999_next")
    with pytest.raises(Conflict, match=f"newer zapcore.*{app}.9999_next. Install"):
        check_schema(about_to_migrate=about_to_migrate)
