"""Compiling a whole Zap."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from zapcore.definition import shapes
from zapcore.definition.catalogue import Catalogue
from zapcore.definition.outline import WrittenStep, written_steps
from zapcore.definition.scope import Scope
from zapcore.definition.steps import StepCompiler
from zapcore.errors import MOST_PROBLEMS, Invalid, Problem
from zapcore.flow.plan import Plan, Trigger, all_steps
from zapcore.formats import jsonio
from zapcore.mappings import compile_template
from zapcore.runtime import limits
from zapcore.steps.action import Action

ZAP_MAPPINGS = limits.Limit("ZAPCORE_MAX_ZAP_MAPPINGS", 4000)


def compile_zap(
    definition: dict[str, Any],
    catalogue: Catalogue,
    connections: Mapping[str, UUID],
    trigger_values: dict[str, Any] | None = None,
) -> Plan:
    """Raises Invalid, with every problem.

    `connections` has an id for each name that is used, and `trigger_values` is what
    `read_trigger_vars` gave.
    """
    if trigger_values:
        definition = definition | {"trigger": _with_values(definition["trigger"], trigger_values)}
    if jsonio.dumps(definition).count(b"{{") > ZAP_MAPPINGS:
        raise Invalid(Problem("steps", f"The Zap is over {ZAP_MAPPINGS.describe('mappings')}."))
    compiler = StepCompiler(catalogue, connections)
    zap = shapes.ZAP.read(definition, "", compiler.problems)
    trigger = _compile_trigger(zap["trigger"], compiler) if "trigger" in zap else None
    if concurrency_key := zap.get("concurrency_key"):
        _check_key(concurrency_key, "concurrency_key", "put every run in one line", compiler)
    written = zap.get("steps", [])
    steps = compiler.block(written, "steps", Scope(_index_steps(written, compiler.problems)))
    if compiler.problems or trigger is None:
        raise Invalid(*dict.fromkeys(compiler.problems[:MOST_PROBLEMS]))
    return Plan(
        name=zap["name"],
        key=zap.get("key"),
        trigger=trigger,
        steps=steps,
        concurrency=zap.get("concurrency", 1 if concurrency_key else None),
        concurrency_key=concurrency_key,
        expect_every=zap.get("expect_every"),
        flood_threshold=zap.get("flood_threshold"),
        auto_replay=zap.get("auto_replay", False),
        reads=frozenset(compiler.reads),
        reads_vars=compiler.can_reach("vars"),
        reads_clock=compiler.reads_clock,
        reads_raw=compiler.can_reach("request", "raw"),
        responds=any(
            isinstance(step, Action) and (step.app, step.action) == ("webhook", "respond")
            for step in all_steps(steps)
        ),
    )


def compile_trigger(
    definition: dict[str, Any],
    catalogue: Catalogue,
    connections: Mapping[str, UUID],
    trigger_values: dict[str, Any] | None = None,
) -> Trigger:
    """As `compile_zap`, of a definition that has passed it before."""
    compiler = StepCompiler(catalogue, connections)
    trigger = _compile_trigger(_with_values(definition["trigger"], trigger_values), compiler)
    if compiler.problems or trigger is None:
        raise Invalid(*compiler.problems[:MOST_PROBLEMS])
    return trigger


def _with_values(trigger: dict[str, Any], values: dict[str, Any] | None) -> dict[str, Any]:
    return trigger | {"input": trigger["input"] | values} if values else trigger


def _index_steps(block: list[Any], problems: list[Problem]) -> dict[str, WrittenStep]:
    by_id: dict[str, WrittenStep] = {}
    for number, written in enumerate(written_steps(block, "steps"), 1):
        if number > limits.ZAP_STEPS:
            message = f"The Zap is over {limits.ZAP_STEPS.describe('steps')}."
            raise Invalid(*problems[:MOST_PROBLEMS], Problem("steps", message))
        step_id = written.step.get("id")
        if isinstance(step_id, str) and by_id.setdefault(step_id, written) is not written:
            message = f"The id '{step_id}' is already used by {by_id[step_id].field}."
            problems.append(Problem(f"{written.field}.id", message))
    return by_id


def _compile_trigger(value: Any, compiler: StepCompiler) -> Trigger | None:
    trigger = shapes.TRIGGER.read(value, "trigger", compiler.problems)
    if "app" not in trigger or "event" not in trigger:
        return None
    connection_id = compiler.connection_id(trigger, "trigger")
    with compiler.collecting("trigger"):
        values = compiler.catalogue.check_trigger(
            trigger["app"], trigger["event"], trigger.get("input", {}), "connection" in trigger
        )
        if values.get("dedupe_key"):
            field = "trigger.input.dedupe_key"
            _check_key(values["dedupe_key"], field, "drop every event but one", compiler)
        return Trigger(
            app=trigger["app"],
            event=trigger["event"],
            connection_id=connection_id,
            input=values,
            interval=trigger.get("interval"),
            reconcile=trigger.get("reconcile"),
        )
    return None


def _check_key(value: Any, field: str, harm_if_fixed: str, compiler: StepCompiler) -> None:
    with compiler.collecting(field):
        references = compile_template(value).references
        if not references:
            message = f"A fixed key would {harm_if_fixed}. Map it, as in {{{{trigger.id}}}}."
            compiler.refuse(field, message)
        compiler.check_references(references, field, Scope({}, roots=("trigger", "request")))
