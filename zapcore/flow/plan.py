"""A Zap version, compiled: checked, ordered, and with its mappings parsed. It never changes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal
from uuid import UUID

from zapcore.mappings import Template
from zapcore.mappings.conditions import Condition


@dataclass(frozen=True, slots=True, kw_only=True)
class RetryPolicy:
    attempts: int = 16  # tries in all: the gap doubles, so the last comes after about 10 hours
    delay: float = 1.0  # the first gap, in seconds
    # None holds the run if another try could do a write twice. "hold" does so after any try
    # that may have taken effect, and after a crash.
    uncertain: Literal["retry", "hold"] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    id: str  # unique in the whole Zap
    after: tuple[str, ...]  # ids in the same block; the step above it, unless it said otherwise
    on_error: Block | None = None  # an empty block is `continue`


# Sibling steps, each placed later than those it comes after.
Block = tuple[Step, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Action(Step):
    app: str
    action: str
    connection_id: UUID | None
    input: Template
    retry: RetryPolicy
    billed: bool  # success counts as a task

    @property
    def calls_zap(self) -> bool:
        return (self.app, self.action) == ("zapcore", "call")


@dataclass(frozen=True, slots=True, kw_only=True)
class Filter(Step):
    condition: Condition


@dataclass(frozen=True, slots=True, kw_only=True)
class Delay(Step):
    input: Template  # gives {"for": a duration} or {"until": a time}


@dataclass(frozen=True, slots=True, kw_only=True)
class Loop(Step):
    over: Template
    name: str
    concurrency: int
    steps: Block


@dataclass(frozen=True, slots=True, kw_only=True)
class Path:
    name: str
    when: Condition | None
    steps: Block


@dataclass(frozen=True, slots=True, kw_only=True)
class Paths(Step):
    paths: tuple[Path, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Branch:
    """What is done when a gate does not open."""

    steps: Block = ()
    goes_on: bool = False  # `continue`


@dataclass(frozen=True, slots=True, kw_only=True)
class Gate(Step):
    """Waits for something outside the run. Unless that comes, nothing after it runs."""

    timeout: float  # seconds
    on_timeout: Branch

    @property
    def branches(self) -> tuple[Branch, ...]:
        return (self.on_timeout,)

    def branch_after(self, output: Any) -> Branch:
        """For a gate that stopped with that output."""
        return self.on_timeout if output and output.get("timed_out") else Branch()


@dataclass(frozen=True, slots=True, kw_only=True)
class Approval(Gate):
    notify: Block
    on_reject: Branch

    @property
    def branches(self) -> tuple[Branch, ...]:
        return (self.on_reject, self.on_timeout)

    def branch_after(self, output: Any) -> Branch:
        is_rejected = output and "decided_at" in output
        return self.on_reject if is_rejected else super().branch_after(output)


@dataclass(frozen=True, slots=True, kw_only=True)
class Trigger:
    app: str
    event: str
    connection_id: UUID | None
    input: dict[str, Any]  # as written, with defaults filled in and without secrets
    interval: float | Literal["adaptive"] | None  # seconds between polls
    reconcile: float | None  # seconds between the polls that back up a hook


@dataclass(frozen=True, kw_only=True)
class Plan:
    name: str
    key: str | None
    trigger: Trigger
    steps: Block
    concurrency: int | None
    flood_threshold: int | None  # runs a minute, past which more are held for review
    auto_replay: bool
    reads: frozenset[tuple[str | int, ...]]  # the fixed start of each path in its mappings
    reads_vars: bool
    reads_clock: bool  # some mapping can give another value when it is evaluated again
    reads_raw: bool  # some mapping can reach `request.raw`

    @cached_property
    def responds(self) -> bool:
        """Whether a step gives the hook's sender a reply."""
        return any(
            isinstance(step, Action) and (step.app, step.action) == ("webhook", "respond")
            for step in all_steps(self.steps)
        )

    @cached_property
    def gated(self) -> frozenset[str]:
        """The ids of the steps that are or contain a gate, or a call to a Zap that may have one."""
        return frozenset(
            step.id
            for step in all_steps(self.steps)
            for inner in steps_in_scope((step,))
            if isinstance(inner, Gate) or (isinstance(inner, Action) and inner.calls_zap)
        )


def blocks_in(step: Step, *, fallbacks: bool = True) -> Iterator[Block]:
    """Fallbacks run only if the step does not pass: a gate's branches, and `on_error`."""
    if isinstance(step, Paths):
        yield from (path.steps for path in step.paths)
    elif isinstance(step, Loop):
        yield step.steps
    elif isinstance(step, Approval):
        yield step.notify
    if fallbacks and isinstance(step, Gate):
        yield from (branch.steps for branch in step.branches)
    if fallbacks and step.on_error:
        yield step.on_error


def all_steps(block: Block) -> Iterator[Step]:
    """Every step of the block at any depth, each before those that it contains."""
    for step in block:
        yield step
        for inner in blocks_in(step):
            yield from all_steps(inner)


def steps_in_scope(block: Block, *, fallbacks: bool = True) -> Iterator[Step]:
    """The steps that share the block's loop-index path: all but those inside its loops."""
    for step in block:
        yield step
        for inner in blocks_in(step, fallbacks=fallbacks):
            if not (isinstance(step, Loop) and inner is step.steps):
                yield from steps_in_scope(inner, fallbacks=fallbacks)
