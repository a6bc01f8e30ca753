"""A Zap version, compiled: checked, ordered, and with its mappings parsed. It never changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal
from uuid import UUID

from zapcore.flow.step import Block, Gate, Step


@dataclass(frozen=True, slots=True, kw_only=True)
class RetryPolicy:
    attempts: int = 16  # tries in all: the gap doubles, so the last comes after about 10 hours
    delay: float = 1.0  # the first gap, in seconds
    # None holds the run if another try could do a write twice. "hold" does so after any try
    # that may have taken effect, and after a crash.
    uncertain: Literal["retry", "hold"] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Trigger:
    app: str
    event: str
    connection_id: UUID | None
    input: dict[str, Any]  # as written, with defaults filled in and without secrets
    interval: float | Literal["adaptive"] | None  # seconds between polls
    reconcile: float | None  # seconds between the polls that back up a hook


@dataclass(frozen=True, kw_only=True)
class Inlet:
    """As much of a plan as it takes to receive an event."""

    trigger: Trigger
    reads_raw: bool  # some mapping can reach `request.raw`
    responds: bool  # a step gives the hook's sender a reply


@dataclass(frozen=True, kw_only=True)
class Plan(Inlet):
    name: str
    key: str | None
    steps: Block
    concurrency: int | None
    concurrency_key: str | None  # a mapping, as written
    expect_every: float | None  # seconds
    flood_threshold: int | None  # runs a minute, past which more are held for review
    auto_replay: bool
    reads: frozenset[tuple[str | int, ...]]  # the fixed start of each path in its mappings
    reads_vars: bool
    reads_clock: bool  # some mapping can give another value when it is evaluated again

    @cached_property
    def gated(self) -> frozenset[str]:
        """The ids of the steps that are or contain a gate, or a call to a Zap that may have one."""
        return frozenset(
            step.id
            for step in all_steps(self.steps)
            for inner in steps_in_scope((step,))
            if inner.can_deny
        )


def blocks_in(step: Step, *, fallbacks: bool = True) -> Iterator[Block]:
    """Fallbacks run only if the step does not pass: a gate's branches, and `on_error`."""
    yield from step.blocks
    if step.item_steps:
        yield step.item_steps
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
            if inner is not step.item_steps:
                yield from steps_in_scope(inner, fallbacks=fallbacks)
