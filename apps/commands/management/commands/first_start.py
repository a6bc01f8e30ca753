from typing import Any

from apps.commands.base import OperatorCommand
from apps.commands.first_start import set_up


class Command(OperatorCommand):
    help = "If there is no account, make one with an example Zap. `up` does this."

    def handle(self, *args: Any, **options: Any) -> None:
        if welcome := set_up():
            self.write_json(welcome._asdict())
