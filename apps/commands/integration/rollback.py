from argparse import ArgumentParser
from typing import Any

from apps.commands.base import AccountCommand
from apps.commands.integration._shared import add_account, standing_of
from apps.integrations.partners.rollouts import roll_back

HELP = "Undo the latest rollout."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("key")
    add_account(parser)


def run(command: AccountCommand, options: dict[str, Any]) -> None:
    command.stdout.write(standing_of(roll_back(actor=command.actor(options), key=options["key"])))
