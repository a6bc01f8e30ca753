import pytest

from apps.integrations.catalogue.formatter.generate import MANIFEST, manifest_text
from apps.integrations.registry import catalogue, get_app
from apps.integrations.runtime.actions import perform
from zapcore.outcomes import Fail, Interrupted


class NoCalls:
    connection = {}

    def send(self, call):
        raise AssertionError("The formatter called out.")


def run_step(action, values, trigger, **steps):
    terms = catalogue.compile_action("formatter", action, values, has_connection=False)
    assert not terms.billed
    rendered = terms.input.render({"trigger": trigger, "steps": steps})
    app = get_app("formatter")
    return perform(app, action, rendered, NoCalls(), idempotency_key="k", files=None, lineage=())


def test_the_manifest_is_current():
    assert MANIFEST.read_text() == manifest_text()


@pytest.mark.parametrize(
    ("action", "arguments", "trigger", "expected"),
    [
        ("upper", {}, {"x": "a"}, {"output": "A"}),
        ("upper", {}, {"x": ""}, {"output": ""}),
        ("upper", {}, {}, {}),
        ("default", {"fallback": ""}, {}, {"output": ""}),
        ("join", {"separator": ""}, {"x": [1, 2]}, {"output": "12"}),
        ("add", {"amount": "0.2"}, {"x": 0.1}, {"output": 0.3}),
        ("lookup", {"table": {"a": 1}}, {"x": "b"}, {}),
        ("parse_date", {}, {"x": "2027-02-01 09:00"}, {"output": "2027-02-01T09:00:00Z"}),
        ("parse_date", {}, {"x": None}, {"output": None}),
    ],
)
def test_a_step_gives_what_the_function_does(action, arguments, trigger, expected):
    assert run_step(action, {"value": "{{trigger.x}}", **arguments}, trigger) == expected


def test_a_fault_fails_the_step():
    with pytest.raises(Interrupted, match="ambiguous") as caught:
        run_step("format_date", {"value": "1/2/2027"}, {})
    assert isinstance(caught.value.setback, Fail)


def test_a_step_checks_currencies_as_a_mapping_does():
    assert run_step("add", {"value": "$5", "amount": "$1.50"}, {}) == {"output": 6.5}
    with pytest.raises(Interrupted, match="€"):
        run_step("add", {"value": "$5", "amount": "€1.50"}, {})


@pytest.mark.parametrize(
    ("written", "shown"), [("2/1/2027", "2027-01-02"), ("2/1/2027 00:00", "2027-01-01")]
)
def test_a_day_stays_that_day_from_step_to_step_and_a_midnight_stays_an_instant(written, shown):
    trigger, west = {"x": written}, {"timezone": "America/Los_Angeles"}
    read = run_step("parse_date", {"value": "{{trigger.x}}", "order": "dmy"}, trigger)
    assert read["output"] == "2027-01-02T00:00:00Z"
    later = run_step("shift_date", {"value": "{{steps.read.output}}", "by": "1w"}, {}, read=read)
    steps = {"read": read, "later": later, "each": {"items": [{"read": read}]}}
    for mapping in (
        "steps.read.output",
        "steps.later.output | shift_date('-7d')",
        "steps.each.items[0].read.output",
        "trigger.absent | default(steps.read.output)",
        "trigger.x | parse_date('dmy')",
        "trigger.x | parse_date('dmy') | default(now())",
    ):
        by_step = run_step("format_date", {"value": f"{{{{{mapping}}}}}", **west}, trigger, **steps)
        piped = f"{{{{{mapping} | to_timezone('-08:00') | format_date}}}}"
        in_mapping = run_step("trim", {"value": piped}, trigger, **steps)
        assert by_step == in_mapping == {"output": shown}, mapping
    assert run_step("trim", {"value": "{{steps.read.output}}"}, {}, read=read) == {
        "output": "2027-01-02T00:00:00Z"
    }


@pytest.mark.parametrize("app", ["google_calendar", "outlook_calendar"])
def test_a_calendar_is_given_a_day_as_a_day(app):
    read = run_step("parse_date", {"value": "2 January 2027"}, {})
    input = {"event_id": "e", "start": "{{steps.read.output}}"}
    terms = catalogue.compile_action(app, "update_event", input, has_connection=True)
    assert terms.input.render({"steps": {"read": read}})["start"] == "2027-01-02"


@pytest.mark.parametrize(
    ("app", "action", "field", "others"),
    [
        ("storage", "set", "value", {"key": "k"}),
        ("storage", "set_if_absent", "value", {"key": "k"}),
        ("storage", "get", "default", {"key": "k"}),
        ("digest", "append", "entry", {"name": "d", "count": 2}),
        ("zapcore", "call", "input", {"zap": "other"}),
        ("zapcore", "signal", "data", {"key": "k"}),
        ("code", "python", "data", {"code": "return data"}),
        ("code", "javascript", "input_data", {"code": "return inputData"}),
    ],
)
def test_steps_that_carry_a_value_on_keep_a_day_as_a_day(app, action, field, others):
    read = run_step("parse_date", {"value": "2 January 2027"}, {})
    carried = {"due": "{{steps.read.output}}", "at": "{{'2027-01-02 00:00' | parse_date}}"}
    terms = catalogue.compile_action(app, action, others | {field: carried}, has_connection=False)
    given = terms.input.render({"steps": {"read": read}})[field]
    assert given == {"due": "2027-01-02", "at": "2027-01-02T00:00:00Z"}
