"""Samples of a Zap's trigger, and testing one step."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import path

from apps.accounts.models import Role
from apps.console.editing.samples import fields_in, member_path
from apps.console.forms import DataField
from apps.console.views import ConsoleView
from apps.lifecycle.trials import try_zap
from apps.zaps.services import get_zap
from zapcore.formats import jsonio
from zapcore.runtime.limits import MB

# The page keeps each tested step's output, for the steps after it to read.
_OUTPUT = "output."
_LARGEST_KEPT = MB // 10

_SOURCES = {
    "poll": "The newest items at the source.",
    "history": "From the Zap's latest runs.",
    "hook": "What the hook URL was sent.",
    "example": "The app's own example, as no real event has come yet.",
}


class TrialForm(forms.Form):
    step = forms.CharField()
    trigger = DataField(required=False)
    dry_run = forms.BooleanField(required=False)


class Samples(ConsoleView):
    def post(self, request: HttpRequest, zap_id: UUID) -> HttpResponse:
        trial = try_zap(actor=self.actor, zap_id=zap_id, step_id=None, given={})
        samples = [(fields_in(each, "trigger"), _kept(each)) for each in trial.samples]
        return self.render("editor/samples", source=_SOURCES[trial.source], samples=samples)


class TryStep(ConsoleView):
    def post(self, request: HttpRequest, zap_id: UUID) -> HttpResponse:
        self.actor.require(Role.EDITOR)
        get_zap(actor=self.actor, zap_id=zap_id)
        asked = self.checked(TrialForm(request.POST)).cleaned_data
        outputs = {
            name.removeprefix(_OUTPUT): jsonio.loads(request.POST.get(name, "").encode())
            for name in request.POST
            if name.startswith(_OUTPUT)
        }
        given = {"steps": outputs}
        if asked["trigger"] is not None:
            given["trigger"] = asked["trigger"]
        trial = try_zap(
            actor=self.actor,
            zap_id=zap_id,
            step_id=asked["step"],
            given=given,
            dry_run=asked["dry_run"],
        ).step
        assert trial is not None
        context: dict[str, Any] = {"trial": trial, "dry_run": asked["dry_run"]}
        if trial.output is not None:
            context["fields"] = fields_in(trial.output, member_path("steps", trial.step_id))
            context["kept"] = _kept(trial.output)
        return self.render("editor/trial", **context)


def _kept(value: Any) -> str:
    text = jsonio.dumps(value)
    return text.decode() if len(text) <= _LARGEST_KEPT else ""


urlpatterns = [
    path("zaps/<uuid:zap_id>/samples", Samples.as_view(), name="samples"),
    path("zaps/<uuid:zap_id>/test", TryStep.as_view(), name="try_step"),
]
