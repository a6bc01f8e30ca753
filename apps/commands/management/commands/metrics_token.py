import os
from contextlib import suppress
from typing import Any

from apps.commands.base import OperatorCommand
from apps.connections.key_fingerprints import check_secret_key
from apps.monitoring.views import operator_token
from zapcore.runtime.db import DATABASE_DOWN


class Command(OperatorCommand):
    help = "Print the operator's token for /metrics."

    def handle(self, *args: Any, **options: Any) -> None:
        if not os.environ.get("ZAPCORE_METRICS_TOKEN"):
            with suppress(*DATABASE_DOWN):  # Prometheus may be set up before the stack is started
                check_secret_key()
        self.stdout.write(operator_token())
