"""Log lines, readable or as JSON, that name their run and give away no address or token."""

import json
import logging
import os
import re
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import NamedTuple
from uuid import UUID

from zapcore.errors import Invalid, Problem


class RunContext(NamedTuple):
    run_id: UUID
    account_id: int


# Each greenlet has its own, and starts with none.
current_run: ContextVar[RunContext | None] = ContextVar("current_run", default=None)

# Our own messages hold no secrets, but they quote libraries' errors, which may.
_MASKS = [
    (re.compile(pattern), mask)
    for pattern, mask in {
        r"://[^\s/]*@": "://",
        r"(://[^\s/?#'\"]+)[/?#][^\s'\"]+": r"\1/[redacted]",
        r"(?<![\w.])(/(?:hooks|approvals|invitations|welcome|reset)/)[^\s'\"]+": r"\1[redacted]",
        r"\?[\w.%-]+=[^\s'\"]+": "?[redacted]",
        r"\b(Bearer|Basic) [\w.~+/=-]{8,}": r"\1 [redacted]",
        r"\bzap_[\w-]{32,}": "[redacted]",
        r"(?m)(DETAIL|CONTEXT):  .*$": r"\1: [redacted]",  # PostgreSQL quotes rows there
    }.items()
]


def masked(text: str) -> str:
    for pattern, mask in _MASKS:
        text = pattern.sub(mask, text)
    return text


class LineFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        run = current_run.get()
        where = f" run={run.run_id} account={run.account_id}" if run else ""
        text = masked(super().format(record))
        return f"{self.formatTime(record)} {record.levelname} {record.name}{where} {text}"


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "pid": record.process,
            "message": masked(record.getMessage()),
        }
        if run := current_run.get():
            line |= {"run_id": str(run.run_id), "account_id": run.account_id}
        if record.exc_info:
            line["exception"] = masked(self.formatException(record.exc_info))
        return json.dumps(line)


def configured_formatter() -> logging.Formatter:
    match (os.environ.get("ZAPCORE_LOG_FORMAT") or "text").lower():
        case "text":
            return LineFormatter()
        case "json":
            return JsonFormatter()
    raise Invalid(Problem("ZAPCORE_LOG_FORMAT", "Expected text or json."))


def configured_level() -> int:
    level = (os.environ.get("ZAPCORE_LOG_LEVEL") or "WARNING").upper()
    if level not in logging.getLevelNamesMapping():
        raise Invalid(Problem("ZAPCORE_LOG_LEVEL", "Expected DEBUG, INFO, WARNING or ERROR."))
    return logging.getLevelNamesMapping()[level]
