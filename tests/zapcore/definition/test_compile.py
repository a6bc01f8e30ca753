import copy
import random
import re
from uuid import uuid4

import jsonschema
import pytest

from zapcore.definition import ActionTerms, compile_zap, connection_uses, zap_components, zap_schema
from zapcore.errors import Invalid, Problem
from zapcore.flow.plan import all_steps
from zapcore.formats.jsonio import dumps, load_document
from zapcore.mappings import compile_input
from zapcore.problems import problems_under
from zapcore.runtime import limits

CRM = uuid4()
FULL = load_document(b"""
name: Large orders
key: large-orders
description: Every construct
trigger: {app: webhook, event: catch, interval: adaptive, reconcile: 1h}
concurrency: 1
flood_threshold: 600
auto_replay: true
steps:
  - id: large
    filter: {field: "{{trigger.amount}}", op: gt, value: 10}
  - id: contact
    app: http
    action: request
    connection: crm
    input: {json: {email: "{{trigger.email}}"}}
    retry: {attempts: 5, delay: 2s}
    on_error: continue
  - id: lines
    loop:
      over: "{{trigger.lines}}"
      as: line
      concurrency: 5
      steps: [{id: add-line, app: http, action: request, input: {n: "{{line.n}} {{index}}"}}]
  - id: pause
    after: [contact]
    delay: {for: 5m}
  - id: route
    after: [lines, pause]
    paths:
      - name: vip
        when: {field: "{{steps.contact.body.tier}}", op: eq, value: gold}
        steps:
          - id: ask
            approval:
              timeout: 2d
              notify:
                - {id: tell, app: http, action: request, connection: crm,
                   input: {url: "{{approval.url}}"}}
      - {name: other, steps: []}
""")


class AnyApp:
    def check_trigger(self, app, event, input, has_connection):
        return input

    def compile_action(self, app, action, input, has_connection):
        if app == "nope":
            raise Invalid(Problem("app", "No such app."))
        try:
            return ActionTerms(compile_input(input), billed=True, uncertain="hold")
        except Invalid as error:
            raise Invalid(*problems_under("input", error)) from None


def zap(*steps, **keys):
    return {"name": "z", "trigger": {"app": "a", "event": "e"}, "steps": list(steps)} | keys


def call(id, reads=None, **keys):
    values = {"x": f"{{{{{reads}}}}}"} if reads else {}
    return {"id": id, "app": "a", "action": "b", "input": values} | keys


def loop(id, *steps, **keys):
    return {"id": id, "loop": {"over": [1], "steps": list(steps)} | keys}


def paths(id, *blocks):
    return {"id": id, "paths": [{"name": f"p{i}", "steps": b} for i, b in enumerate(blocks)]}


def compiled(definition):
    return compile_zap(definition, AnyApp(), {"crm": CRM})


def problems(definition):
    with pytest.raises(Invalid) as caught:
        compiled(definition)
    return dict(caught.value.problems)


def test_every_construct_compiles():
    plan = compiled(FULL)
    steps = {step.id: step for step in all_steps(plan.steps)}
    assert {id: step.after for id, step in steps.items()} == {
        "large": (),
        "contact": ("large",),
        "lines": ("contact",),
        "add-line": (),
        "pause": ("contact",),
        "route": ("lines", "pause"),
        "ask": (),
        "tell": (),
    }
    contact = steps["contact"]
    assert (contact.connection_id, contact.on_error, steps["large"].on_error) == (CRM, (), None)
    assert (contact.retry.attempts, contact.retry.delay, contact.retry.uncertain) == (5, 2, "hold")
    assert (steps["lines"].name, steps["lines"].concurrency) == ("line", 5)
    assert steps["pause"].input.render({}) == {"for": "5m"}
    assert steps["ask"].timeout == 2 * 86400
    assert (plan.trigger.interval, plan.trigger.reconcile) == ("adaptive", 3600)
    assert (plan.concurrency, plan.flood_threshold, plan.auto_replay) == (1, 600, True)


def test_connection_uses_are_found_at_any_depth():
    assert connection_uses(FULL) == [
        ("steps[1].connection", "http", "crm"),
        ("steps[4].paths[0].steps[0].approval.notify[0].connection", "http", "crm"),
    ]


def test_a_step_may_wait_for_one_written_below_it():
    plan = compiled(zap(call("a", "steps.b", after=["b"]), call("b", after=[]), call("c")))
    assert [step.id for step in plan.steps] == ["b", "a", "c"]


@pytest.mark.parametrize(
    ("definition", "field", "words"),
    [
        (zap(concurency=1), "concurency", "Did you mean 'concurrency'?"),
        (zap(name=" "), "name", "text of 1 to 200"),
        (zap(concurrency=True), "concurrency", "whole number"),
        (zap(trigger={"app": "a"}), "trigger.event", "required"),
        (zap(trigger={"app": "a", "event": "e", "interval": 0}), "trigger.interval", "adaptive"),
        (zap("text"), "steps[0]", "must be an object"),
        (zap({"id": "a"}), "steps[0]", "needs app and action"),
        (zap(call("a b")), "steps[0].id", "letters, digits"),
        (zap(call("a"), loop("l", call("a"))), "steps[1].loop.steps[0].id", "used by steps[0]"),
        (zap(call("a", after=["b"]), call("b")), "steps[0].after", "a after b after a"),
        (zap(call("a", after=["a"])), "steps[0].after", "cycle"),
        (zap(call("first"), call("b", after=["frist"])), "steps[1].after", "mean 'first'"),
        (zap(loop("l", call("a")), call("b", after=["a"])), "steps[1].after", "another list"),
        (zap(call("a", app="nope")), "steps[0].app", "No such app"),
        (zap(call("a", connection="erp")), "steps[0].connection", "no connection 'erp'"),
        (zap(call("a", on_error="skip")), "steps[0].on_error", "continue"),
        (zap(call("a", retry={"attempts": 0})), "steps[0].retry.attempts", "from 1"),
        (zap(loop("l") | {"retry": {}}), "steps[0].retry", "cannot also have"),
        (zap(loop("l", concurrency=101)), "steps[0].loop.concurrency", "MAX_PARALLEL_CALLS"),
        (zap(loop("l", over="trigger.rows")), "steps[0].loop.over", "a mapping such as"),
        (zap(loop("l", **{"as": "steps"})), "steps[0].loop.as", "already has a meaning"),
        (zap({"id": "d", "delay": {}}), "steps[0].delay", "either"),
        (zap({"id": "d", "delay": {"for": "2y"}}), "steps[0].delay.for", "MAX_DELAY_SECONDS"),
        (zap({"id": "d", "delay": {"until": "1/2/2027"}}), "steps[0].delay.until", "ambiguous"),
        (zap(paths("p")), "steps[0].paths", "from 1"),
        (zap(call("a", "triger.x")), "steps[0].input.x", "Did you mean 'trigger'?"),
        (zap(call("a"), call("b", "a.body")), "steps[1].input.x", "Write steps.a"),
        (zap(call("a", "request.body")), "steps[0].input.x", "The body is 'trigger'"),
        (zap(call("a", "error.message")), "steps[0].input.x", "only within on_error"),
        (zap(loop("l"), call("a", "index")), "steps[1].input.x", "only within a loop"),
        (zap(call("a", "steps.zz")), "steps[0].input.x", "no step 'zz'"),
        (zap(call("a", "steps.a")), "steps[0].input.x", "cannot have finished"),
        (zap(call("a", "trigger[?@ == $.steps.a]")), "steps[0].input.x", "cannot have finished"),
        (zap(call("a", "trigger | default(steps.a)")), "steps[0].input.x", "cannot have finished"),
        (zap(call("a"), call("b", "steps.a", after=[])), "steps[1].input.x", "cannot have"),
        (zap(loop("l", call("a")), call("b", "steps.a")), "steps[1].input.x", "steps.l.items"),
        (
            zap(paths("p", [loop("l", call("a"))]), call("b", "steps.a")),
            "steps[1].input.x",
            "steps.l.items",
        ),
        (
            zap(paths("p", [call("a")], [call("b", "steps.a")])),
            "steps[0].paths[1].steps[0].input.x",
            "cannot have finished",
        ),
        (
            zap({"id": "f", "filter": {"all": [{"field": "{{nope}}", "op": "exists"}]}}),
            "steps[0].filter.all[0].field",
            "no 'nope'",
        ),
        (
            zap(trigger={"app": "a", "event": "e", "input": {"dedupe_key": "id"}}),
            "trigger.input.dedupe_key",
            "would drop every event",
        ),
        (zap(*(call(f"s{i}") for i in range(201))), "steps", "ZAPCORE_MAX_ZAP_STEPS"),
    ],
)
def test_a_problem_names_its_field_and_cause(definition, field, words):
    found = problems(definition)
    assert list(found) == [field]
    assert words in found[field]


def test_all_problems_are_reported_together():
    definition = zap(call("a", "steps.b", retry={"tries": 1}), call("b", "x y"), key="?")
    assert set(problems(definition)) == {
        "key",
        "steps[0].input.x",
        "steps[0].retry.tries",
        "steps[1].input.x",
    }


@pytest.mark.parametrize(
    "steps",
    [
        [call("a"), call("b"), loop("l", call("c"), call("d", "steps.a | default(steps.c)"))],
        [paths("p", [paths("q", [call("a")])]), call("b", "steps.a")],
        [call("a", on_error=[call("f", "error.message")]), call("b", "steps.f")],
        [{"id": "ok", "approval": {"notify": [call("n")]}}, call("b", "steps.n")],
        [loop("l", loop("m", call("b", "row | default(item)")), **{"as": "row"})],
    ],
)
def test_what_a_step_can_see(steps):
    assert list(all_steps(compiled(zap(*steps)).steps))[-1].input.references


def test_nesting_is_limited():
    step = call("leaf")
    for level in range(limits.NESTING):
        step = loop(f"l{level}", step)
    assert len(list(all_steps(compiled(zap(step)).steps))) == limits.NESTING + 1
    assert "ZAPCORE_MAX_NESTING" in str(problems(zap(loop("outer", step))))


@pytest.mark.parametrize(
    ("reads", "flags"),
    [
        ("trigger.raw", ""),
        ("request.headers.x-id", ""),
        ("request.raw", "raw"),
        ("request", "raw"),
        ("request..raw", "raw"),
        ("vars.region", "vars"),
        ("$", "raw vars"),
        ("$..x", "raw vars"),
        ("trigger.at | default(now())", "clock"),
    ],
)
def test_the_plan_knows_what_it_reads(reads, flags):
    plan = compiled(zap(call("a", reads)))
    assert [f for f in ("raw", "vars", "clock") if getattr(plan, f"reads_{f}")] == flags.split()


def test_damaged_zaps_are_refused_cleanly_and_accepted_ones_fit_the_schema():
    jsonschema.Draft202012Validator.check_schema(zap_schema())
    validator = jsonschema.Draft202012Validator(zap_schema())
    validator.validate(FULL)
    junk = [True, 0, -1, 1.5, 10**30, "", "x", "{{", "{{x}}", [], [1], [[]], [{}], {}, {"id": []}]
    rng = random.Random(1)
    accepted = 0
    for _ in range(400):
        definition = copy.deepcopy(FULL)
        parent, key = rng.choice(list(places(definition)))
        parent[key] = rng.choice(junk)
        connection_uses(definition)
        try:
            compiled(definition)
        except Invalid:
            continue
        accepted += 1
        validator.validate(definition)
    assert 10 < accepted < 200


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def test_components_refer_only_to_each_other():
    components = zap_components()
    targets = set(re.findall(r'"\$ref":"([^"]+)"', dumps(components).decode()))
    assert targets == {f"#/components/schemas/{name}" for name in components if name != "Zap"}


def test_too_many_mappings_are_refused_before_any_is_compiled():
    with pytest.raises(Invalid, match="ZAPCORE_MAX_ZAP_MAPPINGS"):
        compile_zap(FULL | {"description": "{{trigger.x}}" * 4001}, None, {})
