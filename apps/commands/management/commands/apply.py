from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.core.management.base import CommandError, CommandParser

from apps.accounts.actors import Actor
from apps.commands.base import AccountCommand, read_file
from apps.lifecycle.transfer import Change, apply_change, create_draft, plan_change
from apps.triggers.hooks.addresses import current_urls, has_own_url
from zapcore.errors import Invalid, Refusal
from zapcore.formats import jsonio

_DONE = {"create": "created", "update": "updated", "keep": "unchanged"}
_WOULD = {"create": "would be created", "update": "would be updated", "keep": "unchanged"}


class Command(AccountCommand):
    help = "Create or update Zaps from YAML or JSON files, matching them by key."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("files", nargs="+", metavar="FILE", help="`-` is standard input")
        parser.add_argument("--on", action="store_true", help="also turn them on")
        parser.add_argument("--dry-run", action="store_true", help="check, and change nothing")

    def handle(self, *args: Any, **options: Any) -> None:
        actor = self.actor(options)
        changes = _plan(actor, options["files"], on=options["on"])
        if options["dry_run"]:
            for change in changes:
                turned = ", and would be turned on" if change.turns_on else ""
                self.stdout.write(f"{change.key}: {_WOULD[change.action]}{turned}")
            return
        for place, change in enumerate(changes):
            with suppress(Refusal):  # applying it meets the same refusal, and reports it
                changes[place] = create_draft(actor=actor, change=change)
        failures = [change.key for change in changes if not self._apply(actor, change)]
        if failures:
            raise CommandError(f"These were not fully applied: {', '.join(failures)}.")

    def _apply(self, actor: Actor, change: Change) -> bool:
        try:
            zap = apply_change(actor=actor, change=change)
        except Refusal as refusal:  # from its app, which no earlier check could ask
            self.stderr.write(f"{change.key}: {refusal}")
            return False
        facts = [_DONE[change.action], f"version {zap.version.number}", zap.status]
        has_url = has_own_url(zap.trigger_app, zap.trigger_event)
        facts.append(current_urls([zap.pk])[zap.pk] if has_url else f"id {zap.pk}")
        self.stdout.write(f"{change.key}: {', '.join(facts)}")
        return True


def _plan(actor: Actor, files: list[str], *, on: bool) -> list[Change]:
    """Check every Zap of every file, and report all that is wrong at once."""
    changes: list[Change] = []
    places: dict[str, str] = {}
    faults: list[str] = []
    unreadable: list[str] = []
    read: list[tuple[str, list[Any]]] = []
    for file in files:
        try:
            read.append((file, _definitions_in(file)))
        except Refusal as refusal:
            unreadable.extend(_lines(file, refusal))
    keys = [str(zap.get("key")) for _, zaps in read for zap in zaps if isinstance(zap, dict)]
    for file, definitions in read:
        for number, definition in enumerate(definitions, 1):
            place = f"{file}, Zap {number}" if len(definitions) > 1 else file
            try:
                change = plan_change(actor=actor, definition=definition, on=on, coming=keys)
            except Refusal as refusal:
                faults.extend(_lines(place, refusal))
                continue
            if change.key in places:
                faults.append(f"{place}: key: {change.key!r} is also in {places[change.key]}.")
            places[change.key] = place
            changes.append(change)
    if faults or unreadable:
        raise CommandError("\n".join(["Nothing was applied.", *faults, *unreadable]))
    return changes


def _definitions_in(file: str) -> list[Any]:
    """Each document of the file is a Zap, or a list of them."""
    documents = jsonio.load_documents(read_file(file))
    if not documents:
        raise Refusal("The file holds no Zap.")
    return [zap for each in documents for zap in (each if isinstance(each, list) else [each])]


def _lines(place: str, refusal: Refusal) -> Iterator[str]:
    parts = map(Invalid, refusal.problems) if isinstance(refusal, Invalid) else [refusal]
    return (f"{place}: {part}" for part in parts)
