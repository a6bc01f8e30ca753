import sys
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from apps.commands.base import OperatorCommand
from apps.monitoring.status import EXIT_CODES, as_data, as_lines, read_status


class Command(OperatorCommand):
    help = "Show health, service levels and queues. Exits 0 if healthy, 1 degraded, 2 unhealthy."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print one line of JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        status = read_status(now=timezone.now())
        if options["json"]:
            self.write_json(as_data(status))
        else:
            self.stdout.write("\n".join(as_lines(status)))
        if code := EXIT_CODES[status.verdict]:
            sys.exit(code)
