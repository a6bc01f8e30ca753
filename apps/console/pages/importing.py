"""Importing a Zapier export, and its report."""

from itertools import batched
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import path

from apps.accounts.models import Role
from apps.connections.lookup import usable_connections
from apps.console.views import ConsoleView
from apps.integrations.directory.indexes import INDEXES
from apps.lifecycle.importing import import_zaps
from zapcore.errors import Refusal, TooLarge
lazy from apps.integrations.zapier.converting import convert_zaps
lazy from apps.integrations.zapier.export import MOST_BYTES, read_export
lazy from apps.integrations.zapier.report import Report

MOST_ZAPS = 500
_SAVED_TOGETHER = 25  # saving lets other requests in


class ExportForm(forms.Form):
    file = forms.FileField(
        label="The export",
        help_text="The ZIP, or the JSON file in it.",
        widget=forms.FileInput({"accept": ".zip,.json"}),
    )
    timezone = forms.CharField(
        required=False,
        max_length=100,
        label="Time zone of the Zapier account",
        help_text="Such as Europe/London. Schedules need it, and an export may leave it out.",
    )


class FromZapier(ConsoleView):
    section = "zaps"
    role = Role.EDITOR

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.render("import", form=ExportForm())

    def post(self, request: HttpRequest) -> HttpResponse:
        form = ExportForm(request.POST, request.FILES)
        if form.is_valid():
            try:
                return self._import(form.cleaned_data["file"], form.cleaned_data["timezone"])
            except Refusal as refusal:
                form.add_error(None, str(refusal))
        return self.render("import", status=400, form=form)

    def _import(self, file: Any, timezone: str) -> HttpResponse:
        exported = read_export(file.read(MOST_BYTES + 1))
        if len(exported) > MOST_ZAPS:
            raise TooLarge(f"It has over {MOST_ZAPS} Zaps. Use `zapcore import zapier`.")
        report = Report.of([], (entry.id for entry in INDEXES["piece"].kept().entries))
        rows = []
        for batch in batched(convert_zaps(exported, timezone), _SAVED_TOGETHER, strict=False):
            saved = import_zaps(actor=self.actor, definitions=[each.definition for each in batch])
            for imported, outcome in zip(batch, saved, strict=True):
                report.zaps.append(imported)
                todos = [(todo, report.piece_for(todo)) for todo in imported.todos]
                rows.append((imported, todos, *outcome))
        made = set(usable_connections(actor=self.actor).values_list("name", flat=True))
        return self.render("imported", report=report, rows=rows, made=made)


urlpatterns = [path("zaps/import", FromZapier.as_view(), name="import")]
