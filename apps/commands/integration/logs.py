from argparse import ArgumentParser
from typing import Any

from apps.commands.base import AccountCommand
from apps.commands.integration._shared import add_account
from apps.integrations.partners.lookup import find_app, find_version, own_apps
from apps.integrations.partners.reports import logs_of

HELP = "Print a version's scrubbed log, as a line of JSON for each call, oldest first."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("key")
    parser.add_argument("version", type=int)
    add_account(parser)


def run(command: AccountCommand, options: dict[str, Any]) -> None:
    app = find_app(own_apps(actor=command.actor(options)), options["key"])
    logs = logs_of(find_version(app, options["version"])).order_by("id")
    shown = ("at", "operation", "outcome", "milliseconds", "requests", "crash", "phrases")
    for entry in logs.values(*shown):
        command.write_json(entry)
