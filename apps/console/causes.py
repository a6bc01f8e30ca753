"""Notifications, grouped by what caused them, with whether that has been mended."""

from collections import Counter
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Case, Count, F, Func, Max, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Left

from apps.accounts.actors import Actor
from apps.accounts.models import Member, Notification
from apps.connections.models import Connection
from apps.connections.models import Status as ConnectionStatus
from apps.console.needs import Needs
from apps.runs.history.activity import latest_runs
from apps.runs.history.archived import find_statuses
from apps.runs.models import Hold
from apps.zaps.models import Status, Zap
from zapcore.flow.status import RunStatus
from zapcore.ids import parse_id

MOST_UNREAD = 100
NOTICES_GROUPED = 10_000  # on one page
_HOLDS = {"outcome_unknown": Hold.REVIEW, "runs_held": Hold.FLOOD, "quota_reached": Hold.QUOTA}
# What differs between two failures of one cause: an app's words after its status, and values.
_PARTICULARS = r"""(?<= answered \d{3}).*|(?<!answered )\m\d\w*|'[^']*'|"[^"]*\""""


class Cause(NamedTuple):
    latest: Notification
    times: int
    unread: int
    mended: str  # how, or "" if it is not or that cannot be known
    still_failed: int


def unread_by(member: Member) -> QuerySet[Notification]:
    mine = Notification.objects.filter(account_id=member.account_id)
    return mine.filter(pk__gt=member.last_read_notification)


def mark_read(member: Member, *, up_to: int) -> None:
    if latest := unread_by(member).filter(pk__lte=up_to).aggregate(pk=Max("pk"))["pk"]:
        mine = Member.objects.filter(account_id=member.account_id, pk=member.pk)
        mine.update(last_read_notification=latest)


def list_causes(
    member: Member, *, limit: int, before: int | None = None
) -> tuple[list[Cause], int | None]:
    """The latest first, and the `before` of the next page."""
    notices = Notification.objects.filter(account_id=member.account_id).order_by("-pk")
    notices = notices.filter(pk__lt=before) if before else notices
    rest = notices.values_list("pk", flat=True)[NOTICES_GROUPED:].first()
    groups = list(_grouped(notices.filter(pk__gt=rest or 0), member)[: limit + 1])
    rest = groups.pop()["latest"] if len(groups) > limit else rest
    latest = Notification.objects.in_bulk(group["latest"] for group in groups)
    judge = _Judge(Actor.of(member), list(latest.values()))
    statuses = find_statuses(member.account_id, {i for g in groups for i in g["run_ids"] or ()})
    causes = []
    for group in groups:
        notice = latest[group["latest"]]
        ends = Counter(statuses.get(id_, "gone") for id_ in {*(group["run_ids"] or ())})
        mended = judge.mended(notice, ends)
        causes.append(
            Cause(notice, group["times"], group["unread"], mended, ends[RunStatus.FAILED])
        )
    return causes, rest and rest + 1


def _grouped(notices: QuerySet[Notification], member: Member) -> Any:
    is_failure = Q(kind=Notification.Kind.RUN_FAILED)
    arguments = Left("body", 400), Value(_PARTICULARS), Value(""), Value("g")
    cause = Case(
        When(is_failure, then=Func(*arguments, function="regexp_replace")),
        When(zap_id=None, then=F("title")),
        default=Value(""),
        output_field=TextField(),
    )
    groups = notices.values("kind", "zap_id", cause=cause).annotate(
        latest=Max("pk"),
        times=Count("pk"),
        unread=Count("pk", filter=Q(pk__gt=member.last_read_notification)),
        run_ids=ArrayAgg("run_id", filter=is_failure & Q(run_id__isnull=False)),
    )
    return groups.order_by("-latest")


class _Judge:
    """Says that a cause is mended only from how things stand, and never from time passing."""

    def __init__(self, actor: Actor, notices: list[Notification]) -> None:
        self._account_id, self._needs = actor.account_id, Needs(actor)
        zaps = Zap.objects.filter(account_id=actor.account_id, pk__in={n.zap_id for n in notices})
        self._statuses: dict[UUID | None, str] = dict(zaps.values_list("pk", "status"))

    def mended(self, notice: Notification, ends: Counter[str]) -> str:
        needs, zap_id, status = self._needs, notice.zap_id, self._statuses.get(notice.zap_id)
        match notice.kind:
            case "run_failed" if ends and ends.keys() <= {RunStatus.COMPLETED, RunStatus.FILTERED}:
                return "Replayed with success"
            case _ if status == Status.DELETED:
                return "The Zap is deleted"
            case "connection_broken":
                return self._connection_state(notice.link)
            case "zap_paused" | "zap_turned_off" if status == Status.ACTIVE:
                return "The Zap is on again"
            case "poll_failed" | "subscription_failing" if status == Status.ACTIVE:
                return "The trigger works again" * (zap_id not in needs.failing_triggers)
            case "zap_silent" if zap_id:
                last = latest_runs(self._account_id, [zap_id]).get(zap_id)
                return "It has run since" * bool(last and last.created_at > notice.created_at)
            case "approval_needed":
                return "None waits any more" * (zap_id not in needs.approvals_by_zap)
            case "runs_delayed":
                return "None is delayed any more" * (zap_id not in needs.delayed)
            case kind if hold := _HOLDS.get(kind):
                held = (each for each in needs.held if each.hold == hold)
                return "None is held any more" * all(zap_id not in (None, e.zap_id) for e in held)
        return ""

    def _connection_state(self, link: str) -> str:
        ids = filter(None, map(parse_id, link.split("/")))
        found = Connection.objects.filter(account_id=self._account_id, id__in=list(ids)).first()
        if found is None:
            return "Disconnected"
        if found.status == ConnectionStatus.ACTIVE:
            return "Reconnected"
        return "No Zap uses it" * (found.pk not in self._needs.connections_in_use)
