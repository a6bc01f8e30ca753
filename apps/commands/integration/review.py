from argparse import ArgumentParser
from typing import Any

from apps.commands.base import AccountCommand
from apps.integrations.partners.approval import OPERATOR, unapproved_versions

HELP = "For the operator: list the versions that are not approved, with their destinations."


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(command: AccountCommand, options: dict[str, Any]) -> None:
    for version in unapproved_versions(staff=OPERATOR).order_by("app__key", "number"):
        command.stdout.write(f"{version}, of account {version.app.account_id}")
        for line in version.destinations:
            command.stdout.write(f"  {line.encode('unicode_escape').decode()}")
