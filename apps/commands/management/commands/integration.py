from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from django.core.management.base import CommandParser

from apps.commands import integration
from apps.commands.base import AccountCommand


class Command(AccountCommand):
    help = "Write, check, publish and watch apps of your own."

    def add_arguments(self, parser: CommandParser) -> None:
        subcommands = parser.add_subparsers(required=True, metavar="SUBCOMMAND")
        for found in iter_modules(integration.__path__):
            if not found.name.startswith("_"):
                module = import_module(f"{integration.__name__}.{found.name}")
                subparser = subcommands.add_parser(
                    found.name.removesuffix("_"), help=module.HELP, description=module.HELP
                )
                module.add_arguments(subparser)
                subparser.set_defaults(run=module.run)

    def handle(self, *args: Any, **options: Any) -> None:
        options["run"](self, options)
