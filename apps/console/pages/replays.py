"""Replaying one run, the ticked ones, or all that failed in a certain way."""

from collections import Counter
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import path

from apps.accounts.models import Role
from apps.console.forms import MomentField, ObjectField, show_refusal
from apps.console.pages.runs import RunsView
from apps.runs.history.reading import RunDetail, Timeline
from apps.runs.history.selection import Selection
from apps.runs.recovery.bulk_replay import PAGE_RUNS, replay_runs
from apps.runs.recovery.replay import ReplayOptions, replay_run
from zapcore.errors import Conflict, Invalid, Problem, Refusal
from zapcore.flow.status import RunStatus
from zapcore.ids import parse_id

RUNS_PREVIEWED = 5


class OptionsForm(forms.Form):
    latest = forms.BooleanField(
        required=False,
        label="Use the Zap's latest version",
        help_text="Otherwise a run keeps the version that it began with.",
    )
    input = ObjectField(
        required=False,
        label="Change the step's input (optional)",
        help_text="YAML or JSON, merged over the input of the step that it resumes at.",
    )


class ReplayForm(OptionsForm):
    field_order = ["from"]

    def __init__(self, data: Any, timeline: Timeline, **options: Any) -> None:
        super().__init__(data, **options)
        failed = [("", "The step that failed")] * (timeline.run.status == RunStatus.FAILED)
        ids = dict.fromkeys(state.step_id for state in timeline.states)
        self.fields["from"] = forms.ChoiceField(
            label="Resume at",
            choices=failed + [(id_, f"{id_}, and redo what follows it") for id_ in ids],
            required=False,
        )
        self.order_fields(self.field_order)


class BulkForm(OptionsForm):
    zap = forms.UUIDField(required=False, widget=forms.HiddenInput)
    error = forms.CharField(required=False, label="The error has this text (optional)")
    failed_step = forms.CharField(required=False, label="It failed at this step (optional)")
    since = MomentField(required=False, label="From (UTC, optional)")
    until = MomentField(required=False, label="Before (UTC, optional)")
    field_order = ["error", "failed_step", "since", "until"]


class ProgressForm(forms.Form):
    after = forms.UUIDField(required=False)
    replayed = forms.IntegerField(required=False)
    skipped = forms.IntegerField(required=False)


class ReplayOne(RunsView):
    def get(self, request: HttpRequest, run_id: UUID) -> HttpResponse:
        timeline = self._timeline(run_id)
        is_mended = self.zap(timeline.run.workflow_id).version.number != timeline.run.version
        return self._page(timeline.run, ReplayForm(None, timeline, initial={"latest": is_mended}))

    def post(self, request: HttpRequest, run_id: UUID) -> HttpResponse:
        timeline, dry_run = self._timeline(run_id), "preview" in request.POST
        run, form = timeline.run, ReplayForm(request.POST, timeline)
        if not form.is_valid():
            return self._page(run, form, 400)
        asked = form.cleaned_data
        try:
            replay = replay_run(
                actor=self.actor,
                run_id=run_id,
                input=asked["input"],
                latest=asked["latest"],
                from_step=asked["from"] or None,
                dry_run=dry_run,
            )
        except (Invalid, Conflict) as refusal:
            show_refusal(form, refusal)
            return self._page(run, form, 400)
        if dry_run:
            return self._page(run, form, previews=[replay])
        return self.done(f"The run is replaying, on version {replay.version}.", "run", run_id)

    def _timeline(self, run_id: UUID) -> Timeline:
        timeline = Timeline(account_id=self.actor.account_id, run_id=run_id)
        self.actor.require(Role.EDITOR)
        return timeline

    def _page(
        self, run: RunDetail, form: ReplayForm, status: int = 200, **more: Any
    ) -> HttpResponse:
        zap = self.zap(run.workflow_id)
        return self.render("replay", status, run=run, zap=zap, form=form, **more)


class ReplayTicked(RunsView):
    role = Role.EDITOR

    def post(self, request: HttpRequest) -> HttpResponse:
        run_ids = set(filter(None, map(parse_id, request.POST.getlist("run"))))
        if not 0 < len(run_ids) <= PAGE_RUNS:
            raise Invalid(Problem("", f"Tick the failed runs to replay, up to {PAGE_RUNS:,}."))
        refused: Counter[str] = Counter()
        for run_id in sorted(run_ids):
            try:
                replay_run(actor=self.actor, run_id=run_id, latest="latest" in request.POST)
            except Refusal as refusal:
                refused[str(refusal)] += 1
        for reason, count in refused.items():
            messages.warning(request, f"{count:,} not replayed: {reason}")
        if replayed := len(run_ids) - refused.total():
            return self.done(f"Runs replayed: {replayed:,}.")
        return self.back()


class ReplayMany(RunsView):
    """Each request replays a page of runs, and its answer asks for the next."""

    role = Role.EDITOR

    def get(self, request: HttpRequest) -> HttpResponse:
        asked = self.checked(BulkForm(request.GET)).cleaned_data
        return self._page(BulkForm(initial=request.GET.dict()), asked["zap"])

    def post(self, request: HttpRequest) -> HttpResponse:
        form, dry_run = BulkForm(request.POST), "preview" in request.POST
        if not form.is_valid():
            return self._page(form, form.cleaned_data.get("zap"), 400)
        asked: dict[str, Any] = {name: value or None for name, value in form.cleaned_data.items()}
        so_far = self.checked(ProgressForm(request.POST)).cleaned_data
        zap_id = self.zap(asked["zap"]).pk if asked["zap"] else None
        filters = {name: asked[name] for name in ("error", "failed_step", "since", "until")}
        page = replay_runs(
            actor=self.actor,
            selection=Selection(zap_id=zap_id, **filters),
            options=ReplayOptions(asked["input"], bool(asked["latest"])),
            dry_run=dry_run,
            after=so_far["after"],
            limit=RUNS_PREVIEWED if dry_run else PAGE_RUNS,
        )
        if dry_run:
            return self._page(form, zap_id, previews=page.previews, page=page)
        return self.render(
            "replaying",
            form=form,
            zap_id=zap_id,
            page=page,
            replayed=(so_far["replayed"] or 0) + page.replayed,
            skipped=(so_far["skipped"] or 0) + len(page.skipped),
        )

    def _page(
        self, form: BulkForm, zap_id: UUID | None, status: int = 200, **more: Any
    ) -> HttpResponse:
        return self.render("replay", status, form=form, zap=zap_id and self.zap(zap_id), **more)


urlpatterns = [
    path("runs/replay", ReplayMany.as_view(), name="replay_many"),
    path("runs/replay-ticked", ReplayTicked.as_view(), name="replay_ticked"),
    path("runs/<uuid:run_id>/replay", ReplayOne.as_view(), name="replay"),
]
