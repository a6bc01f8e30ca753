from argparse import ArgumentParser
from typing import Any

from apps.commands.base import AccountCommand
from apps.commands.integration._shared import standing_of
from apps.integrations.partners.approval import OPERATOR, suspend_app

HELP = "For the operator: take back an app's approvals, and stop it for all other accounts."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("key")


def run(command: AccountCommand, options: dict[str, Any]) -> None:
    command.stdout.write(standing_of(suspend_app(staff=OPERATOR, key=options["key"])))
