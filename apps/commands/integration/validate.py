from argparse import ArgumentParser
from typing import Any

from apps.commands.base import AccountCommand
from apps.commands.integration._shared import add_account, add_folder, archive_of, listing_problems
from apps.integrations.partners.validation import validate_archive
from apps.lifecycle.integrations import validate_app

HELP = "Check an app's manifest, samples, code and fixtures, and poll each trigger twice."


def add_arguments(parser: ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument("--connection", help="also poll the real service through this connection")
    parser.add_argument(
        "--input", action="append", default=[], metavar="NAME=TEXT", help="for those polls"
    )
    add_account(parser)


def run(command: AccountCommand, options: dict[str, Any]) -> None:
    archive, connection = archive_of(options["folder"]), options["connection"]
    with listing_problems():
        if connection is None:  # this needs no server
            app, fixtures = validate_archive(archive, account_id=0)
        else:
            app, fixtures = validate_app(
                actor=command.actor(options),
                archive=archive,
                connection=connection,
                assignments=options["input"],
            )
    live = " So did the live polls." if connection else ""
    command.stdout.write(f"{app.key} is valid. Cases passed: {len(fixtures.cases)}.{live}")
