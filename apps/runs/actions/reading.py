"""The `formatter` steps that can be given a file, whose bytes only the engine can reach."""

from typing import Any

from apps.runs.actions.base import EngineCall
from zapcore.charsets import charset_named, declared_in, decode
from zapcore.errors import Invalid, Refusal
from zapcore.files import is_file
from zapcore.formatter import FUNCTIONS
from zapcore.outcomes import Done
from zapcore.payloads.media import media_type


def read_file(call: EngineCall) -> Done:
    return Done({"output": _text_of(call, call.input["value"])})


def from_csv(call: EngineCall) -> Done:
    arguments = {name: value for name, value in call.input.items() if name != "charset"}
    if "value" not in arguments:
        return Done({})
    if is_file(arguments["value"]):
        arguments["value"] = _text_of(call, arguments["value"])
    try:
        return Done({"output": FUNCTIONS["from_csv"].call(arguments)})
    except ValueError as error:
        raise Refusal(str(error)) from None


def _text_of(call: EngineCall, value: dict[str, Any]) -> str:
    file = call.files.read(value)
    label = call.input.get("charset") or media_type(file.content_type).charset
    charset = charset_named(label or declared_in(file.content))
    try:
        return decode(file.content, charset)
    except Invalid:
        raise Refusal(
            f"The file {file.name} is not {charset} text. Name its encoding in the step's "
            "`charset`, such as windows-1252 or utf-16."
        ) from None
