"""What starts a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID

import msgspec

from zapcore.formats.files import File
from zapcore.formats.floats import encode_json, json_decoder


class Parent(NamedTuple):
    run_id: UUID
    step_name: str


@dataclass(slots=True)
class Event:
    trigger: Any
    request: dict[str, Any] | None = None
    dedupe_key: str | None = None
    files: Sequence[File] = ()
    lineage: Sequence[str] = ()  # the marks of the Zaps whose runs led to this event
    parent: Parent | None = None  # the step that waits for this run


class StoredEvent(msgspec.Struct, omit_defaults=True):
    trigger: Any
    request: dict[str, Any] | None = None
    lineage: tuple[str, ...] = ()


encode_event = encode_json
decode_event = json_decoder(StoredEvent)
