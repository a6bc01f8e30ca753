"""History's partitions: one for each day of run ids, and a default for ids outside them all."""

from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from time import sleep

from django.db import IntegrityError, OperationalError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from psycopg import sql

from apps.runs.history.selection import STORED_BYTES
from apps.runs.models import FinishedRun
from zapcore.ids import first_id_at
from zapcore.runtime.db import uuid_array
from zapcore.runtime.limits import MB

DAYS_AHEAD = 7
# What may be copied while a partition is locked.
KEPT_RUNS = 1000
_KEPT_BYTES = 8 * MB
_LOCK_TRIES = 40
_LOCK_GAP_SECONDS = 0.025
_NAME = "runs_finishedrun_%Y%m%d"

# Attaching takes a lock that lets runs go on finishing; CREATE ... PARTITION OF would not.
_CREATE = sql.SQL("""
    SET LOCAL lock_timeout = '1s';
    CREATE TABLE {name} (LIKE runs_finishedrun INCLUDING DEFAULTS INCLUDING CONSTRAINTS);
    ALTER TABLE runs_finishedrun ATTACH PARTITION {name} FOR VALUES FROM ({first}) TO ({end})
""")

# Locks are never queued for, since everything behind a waiting lock waits too. A run that ended
# after `kept` was chosen is late, as its day is long past, so history_late finds it.
_EMPTY = sql.SQL("""
    LOCK TABLE {name} NOWAIT;
    CREATE TEMPORARY TABLE kept ON COMMIT DROP AS
        SELECT * FROM {name} WHERE id = ANY ({kept}::uuid[]);
    INSERT INTO kept SELECT * FROM {name}
        WHERE finished_at - created_at > interval '12 hours' AND finished_at > {since}
            AND id <> ALL ({kept}::uuid[]);
    TRUNCATE {name};
    INSERT INTO {name} SELECT * FROM kept
""")
_LOCK_TO_DROP = sql.SQL("LOCK TABLE ONLY runs_finishedrun, runs_finishedrun_default, {name} NOWAIT")
_LOCK_ALL = "SELECT pg_advisory_xact_lock(hashtext('partitions'))"
_LIST = """
    SELECT inhrelid::regclass::text FROM pg_inherits
    WHERE inhparent = 'runs_finishedrun'::regclass AND inhrelid::regclass::text ~ '[0-9]{8}$'
    ORDER BY 1
"""


def create_partitions(*, now: datetime) -> None:
    today = datetime.combine(now.astimezone(UTC), time(), UTC)
    for day in (today + timedelta(days=ahead) for ahead in range(DAYS_AHEAD + 1)):
        # A day that has runs in the default partition already stays there. A busy table waits for
        # the next sweep.
        with suppress(IntegrityError, OperationalError), transaction.atomic():
            _create_partition(day)


def _create_partition(day: datetime) -> None:
    name = day.strftime(_NAME)
    with connection.cursor() as cursor:
        cursor.execute(_LOCK_ALL)
        cursor.execute("SELECT to_regclass(%s)", [name])
        if cursor.fetchone()[0] is None:
            first, end = first_id_at(day), first_id_at(day + timedelta(days=1))
            statement = _CREATE.format(name=sql.Identifier(name), first=str(first), end=str(end))
            cursor.execute(statement.as_string())


def list_days() -> list[datetime]:
    with connection.cursor() as cursor:
        cursor.execute(_LIST)
        return [datetime.strptime(name, _NAME).replace(tzinfo=UTC) for (name,) in cursor.fetchall()]


def runs_of(day: datetime) -> QuerySet[FinishedRun]:
    end = day + timedelta(days=1)
    return FinishedRun.objects.filter(id__gte=first_id_at(day), id__lt=first_id_at(end))


def hold_partitions() -> None:
    """No partition is emptied until the open transaction ends."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock_shared(hashtext('partitions'))")


@transaction.atomic
def empty_partition(day: datetime, *, keep: QuerySet[FinishedRun]) -> None:
    """Remove all other runs of a past day at once, if few are kept and nothing is using it."""
    if not _claim(day):
        return
    since = timezone.now() - timedelta(hours=1)  # a run's end is stamped before its commit
    sizes = dict(keep.values_list("id", STORED_BYTES)[: KEPT_RUNS + 1])
    few_stay = len(sizes) <= KEPT_RUNS and sum(sizes.values()) <= _KEPT_BYTES
    if few_stay and runs_of(day).exclude(id__in=sizes).exists():
        _try_locking(_EMPTY.format(name=_identifier(day), kept=uuid_array(sizes), since=since))


def drop_empty_partitions(*, before: datetime) -> None:
    """A run of such a day that ends after all goes to the default partition."""
    for day in list_days():
        if day < before and not runs_of(day).exists():
            _drop_if_empty(day)


@transaction.atomic
def _drop_if_empty(day: datetime) -> None:
    name = _identifier(day)
    if _claim(day) and _try_locking(_LOCK_TO_DROP.format(name=name)) and not runs_of(day).exists():
        _execute(sql.SQL("DROP TABLE {name}").format(name=name))


def _claim(day: datetime) -> bool:
    """False if another sweep has dropped it."""
    with connection.cursor() as cursor:
        cursor.execute(_LOCK_ALL)
    return day in list_days()


def _try_locking(statement: sql.Composed) -> bool:
    for _ in range(_LOCK_TRIES):
        with suppress(OperationalError), transaction.atomic():
            _execute(statement)
            return True
        sleep(_LOCK_GAP_SECONDS)
    return False


def _identifier(day: datetime) -> sql.Identifier:
    return sql.Identifier(day.strftime(_NAME))


def _execute(statement: sql.Composed) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement.as_string())
