import pytest

from apps.integrations.catalogue.formatter.generate import MANIFEST, manifest_text
from apps.integrations.registry import catalogue, get_app
from apps.integrations.runtime.actions import perform
from zapcore.outcomes import Fail, Interrupted


class NoCalls:
    connection = {}

    def send(self, call):
        raise AssertionError("The formatter called out.")


def run_step(action, values, trigger):
    terms = catalogue.compile_action("formatter", action, values, has_connection=False)
    assert not terms.billed
    rendered = terms.input.render({"trigger": trigger})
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
        ("parse_date", {"order": "dmy"}, {"x": "1/2/2027"}, {"output": "2027-02-01T00:00:00Z"}),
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
