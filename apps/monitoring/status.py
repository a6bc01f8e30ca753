"""The health checks, service levels and figures, at a glance."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from apps.metrics.reading import WINDOWS, Attainment, read_levels
from apps.monitoring.figures import OUTAGES, Figures, read_figures
from apps.runs.health import CHECKS, Health, check_health
from zapcore.runtime.metrics import LEVELS

EXIT_CODES = {"healthy": 0, "degraded": 1, "unhealthy": 2}

# As in the alert rules.
FEWEST_MISSES = 5
QUEUE_WAIT_SECONDS = 60
POLL_OVERDUE_SECONDS = 60


@dataclass
class Status:
    health: Health
    levels: dict[str, dict[str, Attainment]] = field(default_factory=dict)  # by window, then level
    figures: Figures | None = None

    @property
    def verdict(self) -> str:
        if self.health.problems:
            return "unhealthy"
        return "degraded" if any(self.warnings()) else "healthy"

    def warnings(self) -> Iterator[str]:
        for name, recent in self.levels.get("5m", {}).items():
            level = LEVELS[name]
            if recent.missed >= FEWEST_MISSES and (recent.ratio or 0) < level.objective:
                yield f"{level.promise}: {_share(recent.ratio)} in the last 5 minutes."
        if self.figures and self.figures.queue_wait > QUEUE_WAIT_SECONDS:
            yield f"An account's next run has been queued for {self.figures.queue_wait:,.0f} s."
        if self.figures and self.figures.poll_overdue > POLL_OVERDUE_SECONDS:
            yield f"A poll is {self.figures.poll_overdue:,.0f} s overdue."


def read_status(*, now: datetime) -> Status:
    status = Status(check_health())
    if "postgres" in status.health.passed:
        with suppress(*OUTAGES):
            status.levels = {
                name: read_levels(now=now, window=window) for name, window in WINDOWS.items()
            }
            status.figures = read_figures(now=now)
    return status


def as_data(status: Status) -> dict[str, object]:
    health, figures = status.health, status.figures
    data: dict[str, object] = {
        "status": status.verdict,
        "problems": health.problems,
        "warnings": list(status.warnings()),
        "workers": health.workers,
        "heavy_lanes": health.heavy_lanes,
        "heavy_turns_waiting": health.heavy_turns_waiting,
        "service_levels": {
            name: {"objective": level.objective}
            | {window: found[name].ratio for window, found in status.levels.items()}
            for name, level in LEVELS.items()
        },
    }
    if figures:
        data |= figures._asdict() | {"accounts": [each._asdict() for each in figures.accounts]}
    return data


def as_lines(status: Status) -> Iterator[str]:
    yield f"zapcore is {status.verdict}."
    yield from status.warnings()
    yield from _table([_check(status.health, name) for name in CHECKS])
    if not (figures := status.figures):
        return
    levels = [
        [level.promise, _share(level.objective)]
        + [_share(status.levels[window][name].ratio) for window in WINDOWS]
        for name, level in LEVELS.items()
    ]
    yield from _table([["Service level", "Target", *WINDOWS], *levels])
    runs = ", ".join(f"{n:,} {state.replace('_', ' ')}" for state, n in figures.unfinished.items())
    breakers = "unknown" if figures.open_breakers is None else f"{figures.open_breakers:,} open"
    polls = f"at most {figures.poll_overdue:,.0f} s overdue"
    yield from _table([["Runs", runs], ["Polls", polls], ["Breakers", breakers]])
    accounts = [
        [
            f"{each.account_id} {''.join(filter(str.isprintable, each.name))[:30]}",
            f"{each.queue_depth:,}",
            f"{each.runs_a_minute:,.1f}",
            *(_seconds(delay) for delay in (each.delay_p50, each.delay_p99)),
        ]
        for each in figures.accounts
    ]
    if accounts:
        heading = ["Busiest accounts", "Queued", "Runs a minute", "Delay p50", "Delay p99"]
        yield from _table([heading, *accounts])


def _check(health: Health, name: str) -> list[str]:
    if name in health.problems:
        return [name, "FAILING", health.problems[name]]
    if name not in health.passed:
        return [name, "unknown", ""]
    details = {
        "workers": f"{health.workers}, with {health.runs_in_flight:,} runs in flight",
        "heavy": f"{health.heavy_lanes}, with {health.heavy_turns_waiting:,} turns waiting",
        "beat": f"last sweep {_seconds(health.tick_age)} ago",
    }
    return [name, "ok", details.get(name, "")]


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield ""
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths, strict=False)).rstrip()


def _share(ratio: float | None) -> str:
    """Rounded down, so that a miss never shows as 100%."""
    return "-" if ratio is None else f"{int(ratio * 10_000 + 1e-9) / 100:g}%"


def _seconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"
