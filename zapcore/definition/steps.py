"""Compiling steps. It goes on past a problem, so that all are reported at once."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from zapcore.definition import kinds, shapes
from zapcore.definition.catalogue import Catalogue
from zapcore.definition.order import find_cycle, in_order
from zapcore.definition.outline import steps_beside
from zapcore.definition.scope import RESERVED_NAMES, Scope
from zapcore.errors import Invalid, Problem
from zapcore.flow import plan
from zapcore.formats.times import parse_time
from zapcore.mappings import Reference, Template, compile_template
from zapcore.mappings.conditions import Condition, compile_condition
from zapcore.problems import join_field, problems_under, suggest
from zapcore.runtime import limits
from zapcore.runtime.timeslice import politely

APPROVAL_SECONDS = 7 * 24 * 3600.0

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

    def use[Mapped: (Template, Condition)](
        self, mapped: Mapped, field: str, scope: Scope
    ) -> Mapped:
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

    def block(self, written: list[Any], field: str, scope: Scope) -> plan.Block:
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
        for index in politely(in_order(after)):
            step, here = steps[index], f"{field}[{index}]"
            seen = scope.following(id_ for i in after[index] for id_ in done_with.get(i, ()))
            done_with[index] = seen.following([step.get("id", ""), *_ids_beside(step)]).finished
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
    ) -> plan.Step | None:
        common: Keys = {"id": step.get("id", ""), "after": after}
        if "on_error" in step:
            fallback = [] if step["on_error"] == "continue" else step["on_error"]
            tried = scope.following(_ids_beside(step | {"on_error": None})).inside("error")
            common["on_error"] = self.block(fallback, f"{field}.on_error", tried)
        given = [
            key for key in (*shapes.CONTROLS, *shapes.ACTION_KEYS) if written.get(key) is not None
        ]
        if not given:
            self.refuse(
                field, f"A step needs app and action, or one of: {', '.join(shapes.CONTROLS)}."
            )
            return None
        kind = given[0]
        if kind not in shapes.CONTROLS:
            for key in ("app", "action"):
                if key not in given:
                    self.refuse(f"{field}.{key}", "This is required.")
            return self.action(step, common, field, scope)
        for other in given[1:]:
            self.refuse(f"{field}.{other}", f"A step with '{kind}' cannot also have '{other}'.")
        if kind not in step:
            return None
        compile_control = {
            "filter": self.filter,
            "loop": self.loop,
            "delay": self.delay,
            "paths": self.paths,
            "approval": self.approval,
        }[kind]
        return compile_control(step[kind], common, f"{field}.{kind}", scope)

    def action(self, step: Keys, common: Keys, field: str, scope: Scope) -> plan.Step | None:
        retry = shapes.RETRY.read(step.get("retry", {}), f"{field}.retry", self.problems)
        connection_id = self.connection_id(step, field)
        values = step.get("input", {})
        if "app" not in step or "action" not in step:
            return None
        try:
            terms = self.catalogue.compile_action(
                step["app"], step["action"], values, "connection" in step
            )
        except Invalid as error:
            self.problems += problems_under(field, error)
            return None
        return plan.Action(
            **common,
            app=step["app"],
            action=step["action"],
            connection_id=connection_id,
            input=self.use(terms.input, f"{field}.input", scope),
            retry=plan.RetryPolicy(**{"uncertain": terms.uncertain, **retry}),
            billed=terms.billed,
        )

    def filter(self, value: Any, common: Keys, field: str, scope: Scope) -> plan.Step | None:
        condition = self.condition(value, field, scope)
        return plan.Filter(**common, condition=condition) if condition else None

    def loop(self, value: Any, common: Keys, field: str, scope: Scope) -> plan.Step | None:
        loop = shapes.LOOP.read(value, field, self.problems)
        name = loop.get("as", "item")
        if name in RESERVED_NAMES:
            self.refuse(f"{field}.as", f"'{name}' already has a meaning. Choose another name.")
        written = loop.get("over", [])
        over = self.template(
            written.strip() if isinstance(written, str) else written, f"{field}.over", scope
        )
        steps = self.block(loop.get("steps", []), f"{field}.steps", scope.inside(name, "index"))
        if over is None:
            return None
        at_once = loop.get("concurrency", 1)
        return plan.Loop(**common, over=over, name=name, concurrency=at_once, steps=steps)

    def delay(self, value: Any, common: Keys, field: str, scope: Scope) -> plan.Step | None:
        problems_before = len(self.problems)
        delay = shapes.DELAY.read(value, field, self.problems)
        if len(delay) != 1 and len(self.problems) == problems_before:
            self.refuse(field, "A delay needs either 'for' or 'until'.")
        for key, written in delay.items():
            try:
                if "{{" not in str(written):
                    kinds.read_wait(written) if key == "for" else parse_time(written)
            except ValueError as error:
                self.refuse(f"{field}.{key}", str(error))
        template = self.template(delay, field, scope)
        return plan.Delay(**common, input=template) if template else None

    def paths(self, value: Any, common: Keys, field: str, scope: Scope) -> plan.Step | None:
        if not 0 < len(value) <= limits.ZAP_STEPS:
            self.refuse(field, f"There must be from 1 to {limits.ZAP_STEPS.describe('paths')}.")
            return None
        paths: list[plan.Path] = []
        for index, written in enumerate(value):
            here = f"{field}[{index}]"
            path = shapes.PATH.read(written, here, self.problems)
            name = path.get("name", "")
            if name and any(name == earlier.name for earlier in paths):
                self.refuse(f"{here}.name", f"Another path is already called '{name}'.")
            if isinstance(written, dict) and written.get("when", True) is None:
                self.refuse(f"{here}.when", "This is empty. Add a condition, or leave it out.")
            when = self.condition(path["when"], f"{here}.when", scope) if "when" in path else None
            steps = self.block(path.get("steps", []), f"{here}.steps", scope.inside())
            paths.append(plan.Path(name=name, when=when, steps=steps))
        return plan.Paths(**common, paths=tuple(paths))

    def approval(self, value: Any, common: Keys, field: str, scope: Scope) -> plan.Step | None:
        approval = shapes.APPROVAL.read(value, field, self.problems)
        notify = self.block(approval.get("notify", []), f"{field}.notify", scope.inside("approval"))
        asked = _ids_beside({"approval": {"notify": approval.get("notify")}})
        decided = scope.following([common["id"], *asked])
        return plan.Approval(
            **common,
            notify=notify,
            timeout=approval.get("timeout", APPROVAL_SECONDS),
            on_reject=self.branch(approval, "on_reject", field, decided),
            on_timeout=self.branch(approval, "on_timeout", field, decided),
        )

    def branch(self, gate: Keys, key: str, field: str, scope: Scope) -> plan.Branch:
        if (written := gate.get(key, [])) == "continue":
            return plan.Branch(goes_on=True)
        return plan.Branch(steps=self.block(written, f"{field}.{key}", scope.inside()))


def _ids_beside(step: Keys) -> list[str]:
    """The steps within this one whose outputs later steps see: all that are in no loop."""
    ids = (inner.step.get("id") for inner in steps_beside(step, "") if not inner.loops)
    return [id_ for id_ in ids if isinstance(id_, str)]
