"""The calls that each built-in action makes for its fixtures, against what its manifest says."""

from contextlib import suppress

import msgspec
import pytest

from apps.integrations.library import app_keys, get_app
from apps.integrations.partners.fixtures import Fixtures, Playback, play
from tests.apps.integrations.test_conformance import fixtures_of
from zapcore.formats.times import parse_duration
from zapcore.outcomes import FOR_EVER, Interrupted


class Recording(Playback):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.calls = []

    def send(self, call):
        self.calls.append(call)
        return super().send(call)


@pytest.mark.parametrize("key", [key for key in app_keys() if key != "http"])
def test_only_an_actions_one_write_is_unsafe_to_repeat(key):
    app, fixtures = get_app(key), msgspec.convert(fixtures_of(key), Fixtures)
    for case in (case for case in fixtures.cases if case.action and case.calls):
        caller, action = Recording(app, fixtures, case.calls, 1), app.actions[case.action]
        with suppress(Interrupted):
            play(app, fixtures, case, caller)
        *earlier, last = caller.calls
        if action.idempotent in (True, None):
            assert {call.repeatable_for for call in caller.calls} == {FOR_EVER}, case.action
        elif action.idempotent is False:
            assert all(call.repeatable_for == FOR_EVER for call in earlier), case.action
            if not action.find or earlier:
                assert (last.repeatable_for == 0) == (last.request.method != "GET"), case.action
        else:
            for call in caller.calls:
                sent = str(call.request.headers).encode() + (call.request.body or b"")
                if 0 < call.repeatable_for < FOR_EVER:
                    assert call.repeatable_for == parse_duration(action.idempotent)
                    assert b"step-key" in sent or b"enforce_nonce" in sent, case.action
