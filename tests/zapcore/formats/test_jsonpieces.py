import json
import random

import gevent
import pytest

from apps.runs.events import StoredEvent, decode_event, encode_event
from zapcore.errors import Refusal
from zapcore.flow.state import StepState, Try, decode_state, encode_state
from zapcore.formats import jsonio, jsonpieces
from zapcore.runtime import timeslice

TEXTS = [*'[]{},:"\\aé\n', "\ud83d", "😀"]


def random_json(rng, depth):
    """As text, so that keys can repeat."""

    def text():
        return json.dumps("".join(rng.choices(TEXTS, k=rng.choice([0, 1, 3, 30]))))

    if not depth or rng.random() < 0.2:
        return rng.choice(["1", "-2.5e3", "null", text()])
    members = [random_json(rng, depth - 1) for _ in range(rng.randrange(5))]
    comma = rng.choice([",", " ,\n "])
    if rng.random() < 0.5:
        return f"[{comma.join(members)}]"
    keys = ['"a"', '"b"', '""', text()]
    return "{" + comma.join(f"{rng.choice(keys)}:{each}" for each in members) + "}"


def outcome(data):
    try:
        return jsonio.dumps(jsonio.loads(data))
    except Refusal as refusal:
        return str(refusal)


def test_pieces_give_the_same_value_or_fault_as_the_whole(monkeypatch):
    rng = random.Random(5)
    valid = [random_json(rng, 4).encode() for _ in range(400)]
    broken = []
    for data in valid * 3:
        at = rng.randrange(len(data))
        stray = rng.choice([b"", b",", b"[", b"]", b"{", b"}", b'"', b":", b"\\"])
        broken.append(data[:at] + stray + data[at + rng.choice([0, 1, len(data)]) :])
    deep = [b"[1," * depth + b"1" + b",1]" * depth for depth in (100, 101)]
    documents = valid + broken + deep
    expected = [outcome(data) for data in documents]
    monkeypatch.setattr(jsonio, "LONG_BYTES", 0)
    for data, whole in zip(documents, expected, strict=True):
        monkeypatch.setattr(jsonpieces, "PIECE_BYTES", rng.choice([1, 7, 40]))
        assert outcome(data) == whole, data


ROWS = {"rows": [{"n": n, "text": "a, b"} for n in range(20_000)]}
STATE = StepState("a", (1, 2), output=ROWS, tries=[Try(1.0, 2.0, "done")])


@pytest.mark.parametrize(
    ("encode", "decode", "value"),
    [
        (jsonio.dumps, jsonio.loads, ROWS),
        (encode_event, decode_event, StoredEvent(ROWS, {"method": "POST"}, ("mark",))),
        (encode_state, decode_state, STATE),
    ],
    ids=["body", "event", "state"],
)
def test_others_run_while_long_json_is_decoded(monkeypatch, encode, decode, value):
    monkeypatch.setattr(timeslice, "SECONDS", 0)
    other = gevent.spawn(int)
    assert decode(encode(value)) == value
    assert other.ready()
