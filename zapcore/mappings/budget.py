"""What one rendering may spend."""

from collections.abc import Callable
from typing import Any

from zapcore.errors import Invalid, Refusal
from zapcore.formats.files import is_file
from zapcore.formats.jsonio import dumps
from zapcore.formats.values import MAPPING_BYTES
from zapcore.lanes import LARGE_BYTES, require_heavy_lane
from zapcore.runtime.limits import Limit

MAPPING_WORK = Limit("ZAPCORE_MAX_MAPPING_WORK", 500_000)
_ELEMENT_BYTES = 64


class MappingError(Refusal):
    """A mapping cannot give a value. The text names it, and the cause."""


class InvalidMapping(Invalid, MappingError):
    """Mappings that are written wrongly. Fields are relative to the value that was compiled."""


class MappingBudget:
    # Class defaults, so that making one costs next to nothing.
    size = 0
    work = 0
    missing: list[str] | None = None

    def note_missing(self, mapping: str) -> None:
        if self.missing is not None and mapping not in self.missing:
            self.missing.append(mapping)

    def spend(self, size: int) -> None:
        self.size += size
        if self.size > LARGE_BYTES:
            require_heavy_lane()
        if self.size > MAPPING_BYTES:
            raise MappingError(f"The mappings handle more than {MAPPING_BYTES.describe('bytes')}.")

    def spend_on_output(self, value: Any) -> None:
        if type(value) is str:
            self.spend(len(value))
        elif type(value) is dict or type(value) is list:
            try:
                self.spend(len(dumps(value)))
            except RecursionError:  # steps can wrap each other's outputs without end
                raise MappingError("The mapped data is nested too deeply.") from None

    def spend_on_operand(self, value: Any) -> None:
        """Does not look inside, so that `length` of a long list stays cheap within a loop."""
        if type(value) is str:
            self.spend(len(value))
        elif is_file(value) and type(value["size"]) is int:
            self.spend(max(0, value["size"]))
        elif type(value) is dict or type(value) is list:
            self.spend(len(value) * _ELEMENT_BYTES)


Evaluate = Callable[[Any, MappingBudget], Any]
