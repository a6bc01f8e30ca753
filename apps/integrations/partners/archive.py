"""An app's folder as a ZIP archive. Nothing is ever unpacked onto a disk."""

import re
import stat
import zlib
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from zapcore.errors import Invalid, Problem, Refusal, TooLarge
from zapcore.runtime.limits import MB, Limit

ARCHIVE_BYTES = Limit("ZAPCORE_MAX_APP_ARCHIVE_BYTES", 2 * MB)
UNPACKED_BYTES = Limit("ZAPCORE_MAX_APP_BYTES", 8 * MB)
ENTRIES = Limit("ZAPCORE_MAX_APP_FILES", 200)

MANIFEST, FIXTURES = "app.yaml", "fixtures.yaml"

_MODULE = re.compile(r"([A-Za-z_][A-Za-z0-9_]{0,63}/){0,4}[A-Za-z_][A-Za-z0-9_]{0,63}\.py")
_ENCRYPTED = 1

Files = Mapping[str, bytes]


def pack_folder(folder: Path) -> bytes:
    """The manifest, the fixtures and the modules. All else stays behind, such as a .env file."""
    if not (folder / MANIFEST).is_file():
        raise Refusal(f"{folder} has no {MANIFEST}. `zapcore integration new` starts an app.")
    packed = BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted([*folder.glob("*.yaml"), *folder.rglob("*.py")]):
            name = path.relative_to(folder).as_posix()
            if _belongs(name) and path.is_file():
                archive.write(path, name)
    return packed.getvalue()


def read_archive(data: bytes) -> Files:
    if len(data) > ARCHIVE_BYTES:
        raise TooLarge(f"The archive is over {ARCHIVE_BYTES.describe('bytes')}.")
    try:
        with ZipFile(BytesIO(data)) as archive:
            return _read_files(archive)
    except BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError:
        raise Invalid(Problem("", "This is not a ZIP archive, or it is damaged.")) from None


def _read_files(archive: ZipFile) -> Files:
    entries = archive.infolist()
    if len(entries) > ENTRIES:
        raise TooLarge(f"The archive is over {ENTRIES.describe('entries')}.")
    for entry in entries:
        _check_entry(entry)
    if sum(entry.file_size for entry in entries) > UNPACKED_BYTES:
        raise TooLarge(f"Unpacked, the archive is over {UNPACKED_BYTES.describe('bytes')}.")
    root = _root_of([entry.filename for entry in entries])
    files = {}
    for entry in entries:
        name = entry.filename.removeprefix(root)
        if name in files:
            raise Invalid(Problem(name, "The archive has this file twice."))
        if entry.filename.startswith(root) and _belongs(name):
            with archive.open(entry) as file:
                files[name] = file.read(entry.file_size)  # whatever it would really expand to
    return files


def _check_entry(entry: ZipInfo) -> None:
    name = entry.orig_filename
    if not name.isprintable() or re.search(r"^/|^[A-Za-z]:|\\|(^|/)\.\.(/|$)", name):
        fault = "A path must stay inside the app's folder, with / between its parts."
    elif stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        fault = "Only plain files are allowed, not links."
    elif entry.flag_bits & _ENCRYPTED or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        fault = "Files must be stored or deflated, with no password."
    else:
        return
    raise Invalid(Problem("", f"The archive holds {name[:100]!a}. {fault}"))


def _root_of(names: list[str]) -> str:
    """File managers put the folder itself in the archive."""
    if MANIFEST in names:
        return ""
    match [name for name in names if name.partition("/")[2] == MANIFEST]:
        case [only]:
            return only.removesuffix(MANIFEST)
    raise Invalid(Problem("", f"The archive must hold one {MANIFEST}, at its top."))


def _belongs(name: str) -> bool:
    return name in (MANIFEST, FIXTURES) or _MODULE.fullmatch(name) is not None
