from argparse import ArgumentParser
from typing import Any

from django.utils import timezone

from apps.commands.base import OperatorCommand
from apps.connections.vault.rotation import rotate_keys
from zapcore.runtime.pooling import take_pool_back
from zapcore.runtime.schema import check_schema


class Command(OperatorCommand):
    help = "Gives every account a new key and re-encrypts its secrets, while zapcore runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--master",
            action="store_true",
            help="First make a new master key, in the home folder or in HashiCorp Vault.",
        )

    def handle(self, *args: Any, master: bool, **options: Any) -> None:
        check_schema()
        take_pool_back()
        done = rotate_keys(new_master=master, now=timezone.now())
        self.stdout.write(
            f"Accounts with a new key: {done.accounts:,}. Secrets re-encrypted: {done.resealed:,}. "
            f"Old keys deleted: {done.deleted_keys:,}."
        )
