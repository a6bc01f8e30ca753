"""Compiling steps. It goes on past a problem, so that all are reported at once."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from zapcore.definition import shapes
from zapcore.definition.catalogue import Catalogue
from zapcore.definition.order import find_cycle, in_order
from zapcore.definition.outline import written_steps
from zapcore.definition.scope import Scope
from zapcore.errors import Invalid, Problem
from zapcore.flow.step import Block, Branch, Step
from zapcore.mappings import Reference, Template, compile_template
from zapcore.mappings.conditions import Condition, compile_condition
from zapcore.problems import join_field, problems_under, suggest
from zapcore.runtime import limits
from zapcore.steps import STEP_KINDS
from zapcore.steps.action import ACTION_KEYS, Action

Keys = dict[str, Any]


class StepCompiler:
    """A method gives None only after it has recorded a problem."""

    def __init__(self, catalogue: Catalogue, connections: Mapping[str, UUID]) -> None:
        self.catalogue = catalogue
        self.connections = connections
        self.problems: list[Problem] = []
        self.reads: set[tuple[str | int, ...]] = set()
        self.reads_clock = False

    def refuse(self, field: str, message: str) -> None:
        self.problems.append(Problem(field, message))

    @contextmanager
    def collecting(self, field: str) -> Iterator[None]:
        try:
            yield
        except Invalid as error:
            self.problems += problems_under(field, error)

    def can_reach(self, *keys: str) -> bool:
        return any(read[: len(keys)] == keys[: len(read)] for read in self.reads)

    def check_references(self, references: Iterable[Reference], field: str, scope: Scope) -> None:
        for reference in references:
            if fault := scope.fault_in(reference):
                self.refuse(join_field(field, reference.field), f"In {reference.mapping}: {fault}")

    def use[Mapped: Template](self, mapped: Mapped, field: str, scope: Scope) -> Mapped:
        self.check_references(mapped.references, field, scope)
        self.reads.update(reference.keys for reference in mapped.references)
        self.reads_clock |= mapped.reads_clock
        return mapped

    def template(self, value: Any, field: str, scope: Scope) -> Template | None:
        with self.collecting(field):
            return self.use(compile_template(value), field, scope)
        return None

    def condition(self, value: Any, field: str, scope: Scope) -> Condition | None:
        with self.collecting(field):
            return self.use(compile_condition(value), field, scope)
        return None

    def connection_id(self, part: Keys, field: str) -> UUID | None:
        if (name := part.get("connection")) is None:
            return None
        if name not in self.connections:
            self.refuse(f"{field}.connection", f"There is no connection '{name}'.")
        return self.connections.get(name)

    def block(self, written: list[Any], field: str, scope: Scope) -> Block:
        if written and scope.depth > limits.NESTING:
            self.refuse(field, f"Steps are nested deeper than {limits.NESTING.describe('levels')}.")
            return ()
        steps = [
            shapes.STEP.read(step, f"{field}[{index}]", self.problems)
            for index, step in enumerate(written[: limits.ZAP_STEPS])
        ]
        after = self.link(steps, field, scope)
        done_with: dict[int, frozenset[str]] = {}  # what has finished once that step has
        compiled = []
        for index in in_order(after):
            step, here = steps[index], f"{field}[{index}]"
            seen = scope.following(*(done_with.get(i, ()) for i in after[index]))
            done_with[index] = seen.following(self.ids_in([step])).finished
            if isinstance(written[index], dict):
                ids = tuple(steps[earlier].get("id", "") for earlier in after[index])
                compiled.append(self.step(written[index], step, ids, here, seen))
        return tuple(step for step in compiled if step)

    def link(self, steps: list[Keys], field: str, scope: Scope) -> dict[int, list[int]]:
        """For each step's position, the positions of those that it comes after."""
        positions = {step["id"]: index for index, step in enumerate(steps) if "id" in step}
        after = {index: [index - 1] if index else [] for index in range(len(steps))}
        for index, step in enumerate(steps):
            if "after" not in step:
                continue
            after[index] = [positions[id_] for id_ in step["after"] if id_ in positions]
            for id_ in [id_ for id_ in step["after"] if id_ not in positions][:10]:
                if id_ in scope.everywhere:
                    message = f"'{id_}' is in another list of steps. Name one from this list."
                else:
                    message = f"There is no step '{id_}'.{suggest(id_, positions)}"
                self.refuse(f"{field}[{index}].after", message)
        if cycle := find_cycle(after):
            names = " after ".join(steps[index].get("id", "?") for index in cycle)
            self.refuse(
                f"{field}[{min(cycle)}].after",
                f"These steps form a cycle: {names}. A step with no `after` follows the one above.",
            )
        return after

    def step(
        self, written: Keys, step: Keys, after: tuple[str, ...], field: str, scope: Scope
    ) -> Step | None:
        common: Keys = {"id": step.get("id", ""), "after": after}
        if "on_error" in step:
            fallback = [] if step["on_error"] == "continue" else step["on_error"]
            within = self.ids_in([step | {"id": None, "on_error": None}])
            tried = scope.following(within).inside("error")
            common["on_error"] = self.block(fallback, f"{field}.on_error", tried)
        given = [key for key in (*STEP_KINDS, *ACTION_KEYS) if written.get(key) is not None]
        if not given:
            self.refuse(field, f"A step needs app and action, or one of: {', '.join(STEP_KINDS)}.")
            return None
        kind = given[0]
        if kind not in STEP_KINDS:
            for key in ("app", "action"):
                if key not in given:
                    self.refuse(f"{field}.{key}", "This is required.")
            return Action.compile(step, common, field, scope, self)
        for other in given[1:]:
            self.refuse(f"{field}.{other}", f"A step with '{kind}' cannot also have '{other}'.")
        if kind not in step:
            return None
        return STEP_KINDS[kind].compile(step[kind], common, f"{field}.{kind}", scope, self)

    def branch(self, gate: Keys, key: str, field: str, scope: Scope) -> Branch:
        if (written := gate.get(key, [])) == "continue":
            return Branch(goes_on=True)
        return Branch(steps=self.block(written, f"{field}.{key}", scope.inside()))

    def ids_in(self, written: list[Any]) -> list[str]:
        """Of the steps at any depth whose outputs later steps see: all that are in no loop."""
        ids = (each.step.get("id") for each in written_steps(written, "") if not each.loops)
        return [id_ for id_ in ids if isinstance(id_, str)]
