from typing import Any
from uuid import UUID

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from apps.accounts.text import storable
from apps.commands.base import AccountCommand, find_zap, read_time
from apps.runs.dispatch import wait_for_dispatch
from apps.runs.history.selection import Selection
from apps.runs.recovery.bulk_replay import replay_runs
from apps.runs.recovery.replay import ReplayOptions
from apps.zaps.services import zaps_of
from zapcore.flow.status import FINISHED, RunStatus
from zapcore.formats import jsonio


class Command(AccountCommand):
    help = "Replay the finished runs that match, oldest first. By default, every failed run."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--zap", "--workflow", help="its key or id")
        statuses = [each.value for each in FINISHED]
        parser.add_argument("--status", choices=statuses, default=RunStatus.FAILED.value)
        parser.add_argument("--failed-step", metavar="STEP")
        parser.add_argument("--error", metavar="TEXT", help="text in the run's error")
        parser.add_argument("--since", metavar="TIME", help="a time, or how long ago, such as 2h")
        parser.add_argument("--until", metavar="TIME")
        parser.add_argument("--input", metavar="JSON", help="merged over the step's input")
        parser.add_argument("--latest", action="store_true", help="use the Zap's current version")
        parser.add_argument("--from", metavar="STEP", help="redo this step and what follows it")
        parser.add_argument("--after", type=UUID, metavar="RUN", help="go on from this run's id")
        parser.add_argument("--dry-run", action="store_true", help="print the new inputs")

    def handle(self, *args: Any, **options: Any) -> None:
        actor, now = self.actor(options), timezone.now()
        selection = Selection(
            zap_id=find_zap(zaps_of(account_id=actor.account_id), options["zap"]),
            status=options["status"],
            failed_step=options["failed_step"],
            error=options["error"],
            since=read_time(options["since"], now),
            until=read_time(options["until"], now) or now,  # or new failures could keep it going
        )
        how = ReplayOptions(_read_input(options["input"]), options["latest"], options["from"])
        after, dry_run = options["after"], options["dry_run"]
        total = selection.runs(actor.account_id, after).count()
        replayed = skipped = 0
        while True:
            page = replay_runs(
                actor=actor, selection=selection, options=how, dry_run=dry_run, after=after
            )
            wait_for_dispatch()
            for line in (*page.previews, *page.skipped):
                self.write_json(line)
            replayed, skipped = replayed + page.replayed, skipped + len(page.skipped)
            if (after := page.after) is None:
                break
            self.stderr.write(f"{replayed + skipped:,} of {total:,} runs, up to {after}", str)
        self.write_json({"replayed": replayed, "skipped": skipped, "dry_run": dry_run})


def _read_input(text: str | None) -> dict[str, Any] | None:
    if text is None:
        return None
    if not isinstance(patch := jsonio.loads(storable(text).encode()), dict):
        raise CommandError("--input must be a JSON object.")
    return patch
