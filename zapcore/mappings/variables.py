"""A var is a setting, not data that may be absent: a mapping fails without it."""

from typing import Any

from zapcore.formats.values import MISSING
from zapcore.mappings.budget import Evaluate, MappingBudget, MappingError
from zapcore.mappings.paths import Keys, look_up


class AbsentVar(MappingError):
    pass


class NeededVar(Keys):
    """The keys of a path into `vars` that has no default."""

    __slots__ = ()

    @property
    def name(self) -> str:
        return ".".join(map(str, self))

    def is_in(self, values: Any) -> bool:
        return look_up(self[1:])(values, MappingBudget()) is not MISSING


def is_var(keys: Keys) -> bool:
    return len(keys) > 1 and keys[0] == "vars"


def requiring(needed: list[NeededVar], evaluate: Evaluate) -> Evaluate:
    finders = [(var.name, look_up(var)) for var in dict.fromkeys(needed)]

    def evaluate_if_set(context: Any, budget: MappingBudget) -> Any:
        for name, find in finders:
            if find(context, budget) is MISSING:
                raise AbsentVar(
                    f"The account has no {name}. Set it, or give its mapping a default."
                )
        return evaluate(context, budget)

    return evaluate_if_set
