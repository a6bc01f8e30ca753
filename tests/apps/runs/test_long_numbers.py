from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.integrations.inputs import check_inputs
from apps.integrations.manifest import Field
from tests.factories import ZapFactory
from tests.support.engine import post, steps_of
from zapcore.errors import Invalid
from zapcore.formats.jsonio import dumps, loads
from zapcore.mappings import compile_template

LONG = b'{"wei":1.234567890123456789,"id":123456789012345678901234567890,"fee":0.1}'


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.decimals(-(10**12), 10**12, places=18) | st.decimals(-(10**12), 10**12, places=2))
def test_a_json_number_keeps_its_value(number):
    value = loads(f"{number:f}".encode())
    assert Decimal(dumps(value).decode()) == number
    assert Decimal(compile_template("{{x}} ").render({"x": value})) == number


def test_a_float_written_with_all_its_noise_is_still_that_float():
    assert loads(b"[19.989999999999998, 0.10000000000000001]") == [19.99, 0.1]


def test_long_numbers_survive_storage_and_a_delay(engine):
    def storage(action, **input):
        return {"id": action, "app": "storage", "action": action, "input": {"key": "k", **input}}

    steps = [
        storage("set", value="{{trigger}}"),
        storage("get"),
        {"id": "nap", "delay": {"for": "1h"}},
        post("a", ["{{trigger}}", "{{steps.get.value}}"]),
    ]
    zap = ZapFactory(steps=steps)
    run = engine.run(zap, loads(LONG))
    engine.pass_time(3601)
    sent = steps_of(engine.read(zap, run.execution_id))["a"].input["json"]
    assert dumps(sent) == b"[%s,%s]" % (LONG, LONG)


@pytest.mark.parametrize("until", ["4-5 March 2027", "March 4, 2027 9:00-10:00", "14155550100"])
def test_a_delay_never_waits_for_a_guess(engine, until):
    zap = ZapFactory(steps=[{"id": "nap", "delay": {"until": "{{trigger.at}}"}}])
    run = engine.run(zap, {"at": until})
    assert run.status == "failed"
    assert until in run.error


@pytest.mark.parametrize(
    ("kind", "value", "sent"),
    [
        ("number", "1 200,50 €", b"1200.5"),
        ("number", Decimal("1.234567890123456789"), b"1.234567890123456789"),
        ("number", "1.234567890123456789", b"1.234567890123456789"),
        ("integer", "$1,200", b"1200"),
        ("text", 0.000005, b'"0.000005"'),
        ("datetime", "202703041200", b'"2027-03-04T12:00:00Z"'),
    ],
)
def test_typed_inputs_are_read_whole(kind, value, sent):
    assert dumps(check_inputs({"x": Field(type=kind)}, {"x": value})["x"]) == sent


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("integer", "INV-001"),
        ("integer", "1.000"),
        ("number", "10²"),
        ("datetime", "4-5 March 2027"),
    ],
)
def test_typed_inputs_are_never_guessed(kind, value):
    with pytest.raises(Invalid, match=value):
        check_inputs({"x": Field(type=kind)}, {"x": value})
