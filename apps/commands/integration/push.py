import os
from argparse import ArgumentParser
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import msgspec

from apps.commands.base import AccountCommand
from apps.commands.integration._shared import (
    add_account,
    add_folder,
    archive_of,
    listing_problems,
    not_valid,
)
from apps.integrations.partners.publishing import push_version
from zapcore.errors import Problem, Refusal
from zapcore.formats.origins import origin_of

HELP = "Publish an app's next version, to this zapcore or to another."

_PATIENCE_SECONDS = 180  # the server runs the fixtures before it answers


class _Pushed(msgspec.Struct):
    key: str
    version: int
    percent: int
    public: bool
    approved: bool


class _Problem(msgspec.Struct):
    detail: str
    errors: list[dict[str, str]] = []


def add_arguments(parser: ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument(
        "--percent", type=int, help="its share of the work: 100 by default, or 10 for a public app"
    )
    parser.add_argument("--url", help="of another zapcore, such as https://zapcore.example")
    parser.add_argument("--token", help="an API token for it; by default $ZAPCORE_TOKEN")
    add_account(parser)


def run(command: AccountCommand, options: dict[str, Any]) -> None:
    archive, percent = archive_of(options["folder"]), options["percent"]
    if options["url"]:
        token = options["token"] or os.environ.get("ZAPCORE_TOKEN", "")
        pushed = _upload(archive, options["url"], token.strip(), percent)
    elif options["token"]:
        raise Refusal("--token is for another zapcore. Give its --url too.")
    else:
        with listing_problems():
            made = push_version(actor=command.actor(options), archive=archive, percent=percent)
        pushed = _Pushed(made.app.key, made.number, made.percent, made.app.public, made.approved)
    report = f"{pushed.key} version {pushed.version} has {pushed.percent}% of the work."
    if not pushed.public:
        report += " The app is private to your account until staff approve it."
    elif not pushed.approved:
        report += " It has new destinations, so staff must approve it before it can have any."
    command.stdout.write(report)


def _upload(archive: bytes, url: str, token: str, percent: int | None) -> _Pushed:
    """The user's own call to their own server, so the rules for apps' calls do not apply."""
    if origin_of(url) is None:
        raise Refusal("--url must start with https:// or http://.")
    if not (token and token.isascii() and token.isprintable()):
        raise Refusal("Give an API token, in ZAPCORE_TOKEN or with --token.")
    target = f"{url.rstrip('/').removesuffix('/api/v1')}/api/v1/integrations"
    query = "" if percent is None else f"?percent={percent}"
    request = Request(target + query, archive, {"Content-Type": "application/zip"})
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        try:
            with urlopen(request, timeout=_PATIENCE_SECONDS) as reply:
                return msgspec.json.decode(reply.read(), type=_Pushed)
        except HTTPError as refusal:
            problem = msgspec.json.decode(refusal.read(), type=_Problem)
    except msgspec.DecodeError:
        raise Refusal(f"{url} did not answer as a zapcore does.") from None
    except (OSError, HTTPException, ValueError) as error:
        raise Refusal(f"{url} cannot be reached: {error}") from None
    if problem.errors:
        raise not_valid(Problem(each["field"], each["message"]) for each in problem.errors)
    raise Refusal(problem.detail)
