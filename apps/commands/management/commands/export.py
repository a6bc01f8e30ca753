from typing import Any

import msgspec
from django.core.management.base import CommandParser

from apps.commands.base import AccountCommand
from apps.lifecycle.transfer import export_zaps
from zapcore.formats import jsonio
from zapcore.formats.yamlio import dump_documents


class Command(AccountCommand):
    help = "Print Zaps, without their secrets, in a form that `apply` reads."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("keys", nargs="*", metavar="KEY", help="by default, every Zap")
        parser.add_argument("--format", choices=["yaml", "json"], default="yaml")
        parser.add_argument("--dry-run", action="store_true", help="print only their keys")

    def handle(self, *args: Any, **options: Any) -> None:
        definitions = export_zaps(actor=self.actor(options), keys=options["keys"])
        if options["dry_run"]:
            for definition in definitions:
                self.stdout.write(definition["key"])
        elif options["format"] == "json":
            self.stdout.write(msgspec.json.format(jsonio.dumps(definitions)).decode())
        else:
            self.stdout.write(dump_documents(definitions) if definitions else "[]")
