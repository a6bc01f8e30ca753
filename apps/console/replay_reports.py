"""A replay of many runs, as its page follows it: how far it has come, and how the runs ended.

It is kept in the cache, since losing it loses no run: what is left can be replayed again.
"""

from collections import Counter
from dataclasses import dataclass, field
from uuid import UUID, uuid4

from django.core.cache import cache

from apps.accounts.actors import Actor
from apps.runs.history.archived import Archived, find_statuses
from apps.runs.history.selection import Selection
from apps.runs.recovery.bulk_replay import replay_runs
from apps.runs.recovery.replay import ReplayOptions
from zapcore.errors import NotFound

RUNS_FOLLOWED = 10_000
_KEPT_SECONDS = 24 * 3600


@dataclass(slots=True)
class ReplayReport:
    account_id: int
    selection: Selection
    options: ReplayOptions
    id: UUID = field(default_factory=uuid4)
    after: UUID | None = None  # set while more are to be replayed
    replayed: int = 0
    followed: list[UUID] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    def replay_next(self, actor: Actor) -> None:
        page = replay_runs(
            actor=actor, selection=self.selection, options=self.options, after=self.after
        )
        self.after, self.replayed = page.after, self.replayed + page.replayed
        self.followed += page.execution_ids[: RUNS_FOLLOWED - len(self.followed)]
        self.skipped.update(each.reason for each in page.skipped)

    def save(self) -> None:
        cache.set(f"replay:{self.account_id}:{self.id}", self, _KEPT_SECONDS)

    def outcomes(self) -> dict[str, int]:
        return dict(Counter(find_statuses(self.account_id, self.followed).values()))

    def new_failures(self) -> list[tuple[str | None, str | None, int]]:
        """The commonest steps and errors."""
        failed = Selection(run_ids=self.followed)
        causes = Counter(failed.runs(self.account_id).values_list("failed_step", "error"))
        causes.update((r.failed_step, r.error) for r in Archived(self.account_id, failed).all())
        return [(step, error, runs) for (step, error), runs in causes.most_common(5)]


def find_report(*, account_id: int, report_id: UUID) -> ReplayReport:
    report: ReplayReport | None = cache.get(f"replay:{account_id}:{report_id}")
    if report is None:
        raise NotFound("This replay's report is no longer kept. History shows how its runs ended.")
    return report
