from argparse import ArgumentParser
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.utils import timezone

from apps.commands.base import AccountCommand
from apps.commands.integration._shared import add_account, standing_of
from apps.integrations.models import AppVersion
from apps.integrations.partners.lookup import find_app, own_apps, versions_of
from apps.integrations.partners.reports import health_of

HELP = "Show an app's versions, with their errors and latency in the last day."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("key")
    add_account(parser)


def run(command: AccountCommand, options: dict[str, Any]) -> None:
    app = find_app(own_apps(actor=command.actor(options)), options["key"])
    command.stdout.write(standing_of(app))
    for version in versions_of(app).order_by("-number"):
        command.stdout.write("\n".join(_lines(version)))


def _lines(version: AppVersion) -> Iterator[str]:
    yield f"Version {version.number}: {'approved' if version.approved else 'not approved'}"
    if version.rollback_reason:
        yield f"  Withdrawn. {version.rollback_reason}"
    for each in health_of(version, since=timezone.now() - timedelta(days=1)):
        yield (
            f"  {each.operation}: {each.calls:,} calls, {each.error_rate:.1%} errors, "
            f"p50 {each.p50_ms:,} ms, p95 {each.p95_ms:,} ms, p99 {each.p99_ms:,} ms"
        )
