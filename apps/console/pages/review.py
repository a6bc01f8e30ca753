"""The runs that are held for an unknown outcome: sending them again, or confirming them."""

from collections import Counter
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils import timezone

from apps.accounts.models import Role
from apps.console.forms import DataField
from apps.console.pages.runs import RunsView
from apps.runs.recovery.bulk_review import HeldSelection, answer_held_runs, list_held_steps
from apps.zaps.models import Zap
from zapcore.ids import parse_id

RUNS_SHOWN = 100
PAGES_ANSWERED = 20  # by one request


class HeldForm(forms.Form):
    zap = forms.UUIDField(required=False)
    run = forms.UUIDField(required=False)
    step = forms.CharField(required=False)
    path = forms.RegexField(r"^[0-9]{1,9}(\.[0-9]{1,9})*$", required=False)


class AnswerForm(forms.Form):
    until = forms.DateTimeField(widget=forms.HiddenInput)  # not what was held after it was shown
    output = DataField(
        required=False,
        label="If it happened, the step's output (optional)",
        help_text="YAML or JSON. It is needed if later steps read it.",
    )
    which = forms.ChoiceField(
        label="Answer for",
        choices=[("ticked", "The ticked runs"), ("all", "All that are held, also those not shown")],
    )


class Review(RunsView):
    role = Role.EDITOR

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._page(AnswerForm(initial={"until": timezone.now().isoformat()}))

    def post(self, request: HttpRequest) -> HttpResponse:
        form, confirms = AnswerForm(request.POST), "confirm" in request.POST
        if not form.is_valid():
            return self._page(form, 400)
        asked, wanted = form.cleaned_data, self._wanted()
        if asked["which"] == "ticked":
            wanted["run_ids"] = list(filter(None, map(parse_id, request.POST.getlist("ticked"))))
        after, answered, refused = None, 0, Counter[str]()
        for _ in range(PAGES_ANSWERED):
            page = answer_held_runs(
                actor=self.actor,
                selection=HeldSelection(**wanted, until=asked["until"]),
                answer="confirm" if confirms else "release",
                output=asked["output"] if confirms else None,
                after=after,
            )
            answered += page.answered
            refused.update(each.reason for each in page.skipped)
            if (after := page.after) is None:
                break
        refusals = [f"{count:,} still held. {reason}" for reason, count in refused.items()]
        if not answered:
            for refusal in refusals or ["No held run is ticked."]:
                form.add_error(None, refusal)
            return self._page(form, 400)
        for refusal in refusals:
            messages.warning(request, refusal)
        message = f"Runs {'confirmed' if confirms else 'sent again'}: {answered:,}."
        if run_id := request.GET.get("run"):
            return self.done(message, "run", parse_id(run_id))
        return self.done(message + " More are held." * bool(after))

    def _wanted(self) -> dict[str, Any]:
        asked = self.checked(HeldForm(self.request.GET)).cleaned_data
        return {
            "zap_id": asked["zap"] and self.zap(asked["zap"]).pk,
            "run_ids": asked["run"] and [asked["run"]],
            "step_id": asked["step"] or None,
            "path": list(map(int, asked["path"].split("."))) if asked["path"] else None,
        }

    def _page(self, form: AnswerForm, status: int = 200) -> HttpResponse:
        account_id, selection = self.actor.account_id, HeldSelection(**self._wanted())
        steps, more = list_held_steps(account_id=account_id, selection=selection, limit=RUNS_SHOWN)
        zaps = Zap.objects.filter(account_id=account_id, pk__in={s.workflow_id for s in steps})
        names = dict(zaps.values_list("pk", "name"))
        rows = [(step, names.get(step.workflow_id)) for step in steps]
        total = selection.runs(account_id).count() if more else None
        ticked = self.request.POST.getlist("ticked")
        return self.render("review", status, form=form, rows=rows, total=total, ticked=ticked)


urlpatterns = [path("runs/review", Review.as_view(), name="review")]
