"""Keeps each account's chains in one Redis hash, for all workers to share.

Two workers may overwrite each other's change. That can put off a pause, but not cause one: in a
trial only the run that is held is silent, and every other that changes anything ends the trial.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

import msgspec
from redis import RedisError

from apps.runs.guards.tracker import Entry, Tracker, Verdict
from zapcore.runtime.batching import Batcher
from zapcore.runtime.redis import Command, client, post_together, send_together

_KEPT_SECONDS = 3 * 24 * 3600
_REST_SECONDS = 10

_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(Entry).decode
_resting_until = 0.0


class Question(NamedTuple):
    account_id: int
    places: list[str]
    ask: Callable[[Tracker], Verdict | None]


def _answer_all(questions: list[Question]) -> list[Verdict | None]:
    global _resting_until
    if monotonic() >= _resting_until:
        try:
            return _update(questions)
        except RedisError:  # runs must not each wait for a Redis that hangs
            _resting_until = monotonic() + _REST_SECONDS
    return [None] * len(questions)


def _update(questions: list[Question]) -> list[Verdict | None]:
    places: defaultdict[int, set[str]] = defaultdict(set)
    for question in questions:
        places[question.account_id].update(question.places)
    replies = send_together(*(("HMGET", _name(id_), *names) for id_, names in places.items()))
    stored = {
        id_: dict(zip(names, values, strict=True))
        for (id_, names), values in zip(places.items(), replies, strict=True)
    }
    entries = {id_: _read(values) for id_, values in stored.items()}
    verdicts = [each.ask(Tracker(entries[each.account_id])) for each in questions]
    commands: list[Command] = []
    for id_, values in stored.items():
        written = ((place, _encode(entry)) for place, entry in entries[id_].items())
        if changed := [part for pair in written if pair[1] != values[pair[0]] for part in pair]:
            commands += ("HSET", _name(id_), *changed), ("EXPIRE", _name(id_), _KEPT_SECONDS)
    if commands:
        post_together(*commands)
    return verdicts


def _read(values: dict[str, bytes | None]) -> dict[str, Entry]:
    entries = {}
    for place, value in values.items():
        if value:
            with suppress(msgspec.DecodeError):  # another release wrote it
                entries[place] = _decode(value)
    return entries


questions: Batcher[Question, Verdict | None] = Batcher(_answer_all)


def forget_chains(account_id: int) -> None:
    client().unlink(_name(account_id))


def _name(account_id: int) -> str:
    return f"chains:{account_id}"
