"""What an engine action is given, and what it may return."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from apps.integrations.inputs import check_inputs
from apps.integrations.registry import get_app
from apps.runs.waits.replies import HookReply
from zapcore.errors import Refusal, Unavailable
from zapcore.formats.contents import current_files
from zapcore.formats.files import FileStore
from zapcore.outcomes import Fail, Interrupted, Outcome


@dataclass(frozen=True, slots=True)
class AwaitChild:
    run_id: UUID


Result = Outcome | AwaitChild


@dataclass(slots=True, kw_only=True)
class EngineCall:
    action: tuple[str, str]  # the app's key, and the action's
    account_id: int
    zap_id: UUID
    run_id: UUID
    step_name: str
    input: dict[str, Any]
    files: FileStore
    lineage: tuple[str, ...]
    parent_id: UUID | None = None  # the run that waits for this one
    has_slot: bool = False
    reply: HookReply | None = None  # for the hook's sender, once the result is stored

    def perform(self, handler: Callable[[EngineCall], Result]) -> Result:
        """A Refusal fails the step. Nothing is undone, so a handler raises it before any change."""
        app, action = self.action
        try:
            with current_files.set(self.files):  # it may be in another run's greenlet
                self.input = check_inputs(get_app(app).actions[action].inputs, self.input)
                return handler(self)
        except Unavailable:
            raise
        except Refusal as error:
            return Fail(str(error))
        except Interrupted as error:
            return error.setback
