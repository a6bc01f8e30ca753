import pytest

from tests.support.engine import step_called
from zapcore.outcomes import Done


class ScriptedApp:
    """Answers each step with its scripted outcomes in turn, and then echoes its JSON."""

    def __init__(self):
        self.calls = []
        self.script = {}

    def __call__(self, invocation):
        self.calls.append(invocation)
        if outcomes := self.script.get(step_called(invocation)):
            outcome = outcomes.pop(0)
            outcome = outcome(invocation) if callable(outcome) else outcome
            if outcome is not None:
                return outcome
        return Done({"body": invocation.input["json"]})

    @property
    def called(self):
        return [step_called(call) for call in self.calls]

    @property
    def sent(self):
        return [call.input["json"] for call in self.calls]


@pytest.fixture
def app(engine):
    scripted = ScriptedApp()
    engine.answer_with(scripted)
    return scripted
