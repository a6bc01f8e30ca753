"""What several subcommands read or print."""

from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from apps.commands.base import read_file
from apps.integrations.models import PartnerApp
from apps.integrations.partners.archive import pack_folder
from zapcore.errors import Invalid, Problem, Refusal


def add_account(parser: ArgumentParser) -> None:
    parser.add_argument("--account", help="its id or name; optional if there is only one")


def add_folder(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path(), help="or a ZIP archive; by default here"
    )


def archive_of(path: Path) -> bytes:
    if path.is_file() and path.suffix.lower() == ".zip":
        return read_file(str(path))
    try:
        return pack_folder(path.parent if path.is_file() else path)
    except OSError as error:
        raise Refusal(f"{error.filename} cannot be read: {error.strerror}.") from None


def not_valid(problems: Iterable[Problem]) -> Refusal:
    return Refusal("\n".join(["The app is not valid.", *(str(Invalid(p)) for p in problems)]))


@contextmanager
def listing_problems() -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise not_valid(error.problems) from None


def standing_of(app: PartnerApp) -> str:
    shares = f"version {app.stable} has {100 - app.percent}%"
    if app.candidate:
        shares += f" and version {app.candidate} has {app.percent}%"
    return f"{app.key} is {'public' if app.public else 'private'}: {shares} of the work."
