from argparse import ArgumentParser
from typing import Any

from apps.commands.base import AccountCommand
from apps.commands.integration._shared import add_account, standing_of
from apps.integrations.partners.rollouts import roll_out

HELP = "Give a version a percentage of the work."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("key")
    parser.add_argument("version", type=int)
    parser.add_argument("percent", type=int)
    add_account(parser)


def run(command: AccountCommand, options: dict[str, Any]) -> None:
    app = roll_out(
        actor=command.actor(options),
        key=options["key"],
        number=options["version"],
        percent=options["percent"],
    )
    command.stdout.write(standing_of(app))
