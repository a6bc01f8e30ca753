"""Each action calls the formatter function of its name."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sandbox.sdk import Context, FailError
from zapcore.formats.values import MISSING
from zapcore.formatter import FUNCTIONS, Function


def __getattr__(name: str) -> Callable[[Context], Any]:
    if name not in FUNCTIONS:
        raise AttributeError(name)
    return partial(_perform, FUNCTIONS[name])


def _perform(function: Function, context: Context) -> dict[str, Any]:
    missing = {name: MISSING for name, each in function.parameters.items() if each.required}
    try:
        result = function.call(missing | context.input)
    except ValueError as error:
        raise FailError(str(error)) from None
    return {} if result is MISSING else {"output": result}
