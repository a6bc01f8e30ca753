"""Every key that a Zap may have. Validation and the published JSON Schema both come from here."""

from typing import Any

from zapcore.definition import kinds
from zapcore.definition.kinds import Key, Kind, Shape
from zapcore.runtime import limits

_ID = kinds.matching("[A-Za-z0-9_][A-Za-z0-9_-]{0,63}", "text of up to 64 letters, digits, _ or -")
_STEPS = kinds.list_of("ZapStep", "a list of steps")
_STEPS_OR_CONTINUE = kinds.checked(
    {"anyOf": [{"enum": ["continue"]}, _STEPS.schema]},
    lambda value: value == "continue" or type(value) is list,
    "continue, or a list of steps",
)
_NAME = kinds.text(200)
_CONNECTION = Key(_NAME, "A connection's name or id.")
_CONDITION = kinds.reference("ZapCondition")


def _read_after(value: Any) -> tuple[str, ...]:
    ids = value if isinstance(value, list) else [value]
    return tuple(dict.fromkeys(map(_ID.read, ids)))


def _read_interval(value: Any) -> Any:
    try:
        return value if value == "adaptive" else kinds.read_period(value)
    except ValueError as error:
        raise ValueError(f"{error} It can also be adaptive.") from None


ZAP = Shape(
    "Zap",
    {
        "name": Key(_NAME, "What people call the Zap.", required=True),
        "key": Key(
            kinds.matching(
                "[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", "text of up to 100 letters, digits, _, . or -"
            ),
            "A stable name, for `apply` and for calls from other Zaps.",
        ),
        "description": Key(kinds.text(10_000, shortest=0), "Notes for people."),
        "trigger": Key(kinds.reference("ZapTrigger"), "What starts a run.", required=True),
        "concurrency": Key(kinds.count(1_000_000), "Runs at once; 1 keeps arrival order."),
        "flood_threshold": Key(
            kinds.count(1_000_000_000), "Runs a minute, past which more are held for review."
        ),
        "auto_replay": Key(kinds.BOOLEAN, "Replay runs that failed for a passing cause."),
        "steps": Key(_STEPS, "What a run does.", required=True),
    },
)

TRIGGER = Shape(
    "ZapTrigger",
    {
        "app": Key(_NAME, "The app's key.", required=True),
        "event": Key(_NAME, "One of the app's triggers.", required=True),
        "connection": _CONNECTION,
        "input": Key(kinds.OBJECT, "The trigger's inputs."),
        "interval": Key(
            Kind(kinds.PERIOD.schema, _read_interval), "The time between polls, or `adaptive`."
        ),
        "reconcile": Key(kinds.PERIOD, "The time between the polls that back up a hook."),
    },
)

# The keys that say what kind of step it is, and those that only an action may have.
CONTROLS = ("filter", "loop", "delay", "paths", "approval")
ACTION_KEYS = ("app", "action", "connection", "input", "retry")

STEP = Shape(
    "ZapStep",
    {
        "id": Key(_ID, "Unique in the Zap. Its output is `steps.<id>`.", required=True),
        "after": Key(
            Kind({"anyOf": [{"type": "array", "items": _ID.schema}, _ID.schema]}, _read_after),
            "The steps of the same list that it waits for. By default, the one above it.",
        ),
        "app": Key(_NAME, "The app's key."),
        "action": Key(_NAME, "One of the app's actions."),
        "connection": _CONNECTION,
        "input": Key(kinds.OBJECT, "The action's inputs, which may hold mappings."),
        "retry": Key(kinds.reference("ZapRetry"), "How passing faults are tried again."),
        "filter": Key(_CONDITION, "Go on only if this holds."),
        "loop": Key(kinds.reference("ZapLoop"), "Run steps for each element of a list."),
        "delay": Key(kinds.reference("ZapDelay"), "Wait."),
        "paths": Key(kinds.list_of("ZapPath", "a list of paths"), "Branch on conditions."),
        "approval": Key(kinds.reference("ZapApproval"), "Wait for a person to decide."),
        "on_error": Key(_STEPS_OR_CONTINUE, "`continue`, or fallback steps, which see `error`."),
    },
)

RETRY = Shape(
    "ZapRetry",
    {
        "attempts": Key(kinds.count(100), "Tries in all."),
        "delay": Key(kinds.WAIT, "The first gap between tries."),
        "uncertain": Key(kinds.one_of("retry", "hold"), "What follows a try of unknown outcome."),
    },
)

LOOP = Shape(
    "ZapLoop",
    {
        "over": Key(
            kinds.checked(
                {"type": ["string", "array"]},
                lambda value: type(value) is list or (type(value) is str and "{{" in value),
                "a list, or a mapping such as {{trigger.lines}}",
            ),
            "A list, or a mapping that gives one.",
            required=True,
        ),
        "as": Key(
            kinds.matching("[A-Za-z_][A-Za-z0-9_]{0,63}", "a name of letters, digits or _"),
            "What mappings call the element. By default, `item`.",
        ),
        "concurrency": Key(kinds.count(limits.PARALLEL_CALLS), "Elements at once. By default, 1."),
        "steps": Key(_STEPS, "What is done for each element.", required=True),
    },
)

DELAY = Shape(
    "ZapDelay",
    {
        "for": Key(kinds.TEXT_OR_NUMBER, "A duration, or a mapping that gives one."),
        "until": Key(kinds.TEXT_OR_NUMBER, "A time, or a mapping that gives one."),
    },
)

PATH = Shape(
    "ZapPath",
    {
        "name": Key(_NAME, "Unique among this step's paths.", required=True),
        "when": Key(_CONDITION, "Without it, the path is taken if no other is."),
        "steps": Key(_STEPS, "What is done on this path.", required=True),
    },
)

APPROVAL = Shape(
    "ZapApproval",
    {
        "notify": Key(_STEPS, "Steps that send `approval.url` to whoever decides."),
        "timeout": Key(kinds.PERIOD, "How long to wait. By default, 7 days."),
        "on_reject": Key(_STEPS_OR_CONTINUE, "Steps for a rejection, or `continue` to go on."),
        "on_timeout": Key(_STEPS_OR_CONTINUE, "Steps for a timeout, or `continue` to go on."),
    },
)

SHAPES = (ZAP, TRIGGER, STEP, RETRY, LOOP, DELAY, PATH, APPROVAL)
