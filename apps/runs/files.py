"""The bytes behind file values. Any run of the same account may read them.

Small files share statements. A large one takes a connection of Django's, where it holds up no run's
writes, and is kept in pieces.
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any
from uuid import UUID

from django.db import transaction

from apps.runs.models import Archive, RunFile
from apps.runs.retention import cold
from zapcore.errors import NotFound, TooLarge
from zapcore.formats.files import File, FileStore
from zapcore.formats.spools import FILE_BYTES, PIECE_BYTES, Spool, file_too_large, pieces_of
from zapcore.ids import parse_id
from zapcore.lanes import LARGE_BYTES, require_heavy_lane, require_lane_for
from zapcore.runtime.batching import Batcher
from zapcore.runtime.db import (
    ROW_ERRORS,
    BinaryArray,
    Statements,
    borrowed_connection,
    in_transaction,
    uuid_array,
)
from zapcore.runtime.limits import MB, RUN_BYTES, Limit

_SQL = Statements(Path(__file__).with_suffix(".sql"))

RUN_FILE_BYTES = Limit("ZAPCORE_MAX_RUN_FILE_BYTES", 5 * 1024 * MB)


@dataclass(slots=True)
class RunFiles(FileStore):
    account_id: int
    run_id: UUID
    saved_bytes: int = 0  # what counts towards the run's size: each file's first piece

    def save(self, file: File) -> dict[str, Any]:
        if len(file.content) >= LARGE_BYTES or in_transaction():
            return self._save_pieces(file, file.content)
        _small_saves.submit((self, file), len(file.content))
        self.saved_bytes += len(file.content)
        return file.as_value()

    def save_spool(self, name: str, content_type: str, spool: Spool) -> dict[str, Any]:
        if len(spool) < LARGE_BYTES:  # as each of an archive's many members may be
            return self.save(File(name, content_type, b"".join(spool.pieces())))
        return self._save_pieces(File(name, content_type, b""), spool)

    def _save_pieces(self, file: File, content: bytes | Spool) -> dict[str, Any]:
        require_lane_for(size := len(content))
        if size > FILE_BYTES:
            raise file_too_large()
        pieces = pieces_of(content)
        with borrowed_connection(), transaction.atomic():
            if size > PIECE_BYTES:
                [(stored,)] = _SQL["bytes_in_pieces"].run(run_id=self.run_id)
                if stored + size > RUN_FILE_BYTES:
                    raise TooLarge(f"The run's files are past {RUN_FILE_BYTES.describe('bytes')}.")
            _save([(self, replace(file, content=next(pieces, b"")))])
            for number, piece in enumerate(pieces, 1):
                _SQL["save_piece"].run(id=file.id, number=number, content=piece)
        self.saved_bytes += min(size, PIECE_BYTES)
        return file.as_value() | {"size": size}

    def take_saved_bytes(self) -> int:
        saved, self.saved_bytes = self.saved_bytes, 0
        return saved

    def read(self, value: dict[str, Any]) -> File:
        name, content = str(value["name"]), bytearray()
        for piece in self.pieces(value):
            content += piece
            if len(content) > RUN_BYTES:
                limit = RUN_BYTES.describe("bytes")
                raise TooLarge(f"This needs all of {name} at once, and it is past {limit}.")
        file_id = parse_id(str(value["file_id"]))
        assert file_id
        return File(name, str(value["content_type"]), content.take_bytes(), file_id)

    def open(self, value: dict[str, Any]) -> Spool:
        return Spool(self.pieces(value))

    def pieces(self, value: dict[str, Any]) -> Iterator[bytes]:
        """From the database, or else from cold storage, which may raise Unavailable."""
        gone = NotFound(f"The file {value['name']} does not exist, or was purged.")
        if not (file_id := parse_id(str(value["file_id"]))):
            raise gone
        if (content := _small_reads.submit((self.account_id, file_id))) is not None:
            yield content
            return
        require_heavy_lane()
        with borrowed_connection():
            given = 0
            with suppress(RunFile.DoesNotExist):  # it may be archived while we read
                for piece in hot_pieces(self.account_id, file_id):
                    yield piece
                    given += 1
                return
            archived = Archive.objects.filter(file_id=file_id, account_id=self.account_id)
            if not (archives := list(archived.order_by("piece"))):
                raise gone
            yield from map(cold.read, archives[given:])


def hot_pieces(account_id: int, file_id: UUID) -> Iterator[bytes]:
    """Raises RunFile.DoesNotExist as soon as the file is not in the database."""
    with transaction.atomic():
        [piece] = _read([(account_id, file_id)], largest=sys.maxsize)
    if piece is None:
        raise RunFile.DoesNotExist
    for number in count(1):
        yield piece
        with transaction.atomic():
            if not (rows := _SQL["read_piece"].run(id=file_id, number=number)):
                raise RunFile.DoesNotExist
        if (piece := rows[0][0]) is None:
            return


def _save(files: list[tuple[RunFiles, File]]) -> list[None]:
    _SQL["save"].run(
        ids=uuid_array(file.id for _, file in files),
        account_ids=[owner.account_id for owner, _ in files],
        run_ids=uuid_array(owner.run_id for owner, _ in files),
        contents=BinaryArray(file.content for _, file in files),
    )
    return [None] * len(files)


def _read(wanted: list[tuple[int, UUID]], largest: int = LARGE_BYTES) -> list[bytes | None]:
    rows = _SQL["read"].run(
        ids=uuid_array(file_id for _, file_id in wanted),
        account_ids=[account_id for account_id, _ in wanted],
        largest=largest,
    )
    return [content for (content,) in rows]


_small_saves: Batcher[tuple[RunFiles, File], None] = Batcher(_save, isolate=ROW_ERRORS)
_small_reads: Batcher[tuple[int, UUID], bytes | None] = Batcher(_read, max_items=50)
