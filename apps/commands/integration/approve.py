from argparse import ArgumentParser
from typing import Any

from apps.commands.base import AccountCommand
from apps.commands.integration._shared import standing_of
from apps.integrations.partners.approval import OPERATOR, approve_version

HELP = "For the operator: approve a version, so that every account can use it."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("key")
    parser.add_argument("version", type=int)


def run(command: AccountCommand, options: dict[str, Any]) -> None:
    version = approve_version(staff=OPERATOR, key=options["key"], number=options["version"])
    command.stdout.write(f"Approved {version}. {standing_of(version.app)}")
