"""What checking a Zap needs to know about apps."""

from typing import Any, Literal, NamedTuple, Protocol

from zapcore.mappings import Template


class ActionTerms(NamedTuple):
    input: Template
    billed: bool
    uncertain: Literal["retry", "hold"] | None


class Catalogue(Protocol):
    """Methods raise Invalid, with fields relative to the trigger or step: "app", "input.url"."""

    def check_trigger(
        self, app: str, event: str, input: dict[str, Any], has_connection: bool
    ) -> dict[str, Any]:
        """The input, with defaults filled in and without secrets."""

    def compile_action(
        self, app: str, action: str, input: dict[str, Any], has_connection: bool
    ) -> ActionTerms: ...
