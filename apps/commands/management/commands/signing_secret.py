from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from apps.commands.base import OperatorCommand
from apps.integrations.library import get_app
from apps.triggers.hooks.offers import offered_secrets


class Command(OperatorCommand):
    help = "Print the signing secrets that were lately sent to an app's hook URL, newest first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("app", help="its key, such as notion")

    def handle(self, *args: Any, **options: Any) -> None:
        app = get_app(options["app"])
        if not (app.delivery and app.delivery.offered_secret):
            raise CommandError(f"{app.name} does not send its signing secret.")
        if not (secrets := offered_secrets(app.key)):
            raise CommandError(
                f"None has come to {settings.ZAPCORE_URL}/hooks/apps/{app.key} in the last hour. "
                f"While no signing secret is set, ask {app.name} to send it again."
            )
        self.stdout.write("\n".join(secrets))
