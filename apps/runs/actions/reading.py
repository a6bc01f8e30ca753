"""The `formatter` steps that can be told a file's charset."""

from apps.runs.actions.base import EngineCall
from zapcore.errors import Refusal
from zapcore.formats.contents import text_of
from zapcore.formats.files import is_file
from zapcore.formatter import FUNCTIONS
from zapcore.outcomes import Done


def read_file(call: EngineCall) -> Done:
    return Done({"output": text_of(call.input["value"], call.input.get("charset"))})


def from_csv(call: EngineCall) -> Done:
    arguments = {name: value for name, value in call.input.items() if name != "charset"}
    if "value" not in arguments:
        return Done({})
    if is_file(arguments["value"]):
        arguments["value"] = text_of(arguments["value"], call.input.get("charset"))
    try:
        return Done({"output": FUNCTIONS["from_csv"].call(arguments)})
    except ValueError as error:
        raise Refusal(str(error)) from None
