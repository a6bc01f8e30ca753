"""Browsing apps from the editor, and putting a step or a trigger into the unsaved text."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import path

from apps.accounts.models import Role
from apps.connections.choices import list_choices
from apps.connections.lookup import usable_connections
from apps.console.editing import source
from apps.console.editing.samples import fields_in, member_path
from apps.console.editing.step_form import StepForm
from apps.console.pages.editor import EditorView
from apps.integrations.manifest import Action, App, Trigger
from apps.integrations.registry import visible_app, visible_apps
from zapcore.errors import NotFound
from zapcore.formats.yamledit import rewrite
from zapcore.steps import STEP_KINDS

_MOST_CONNECTIONS = 200


class PlaceForm(forms.Form):
    id = forms.CharField(label="Step id", help_text="Later steps read its output by this name.")
    place = forms.TypedChoiceField(coerce=int)

    def __init__(self, data: Any, text: str, name: str) -> None:
        steps = source.top_steps(source.read_source(text))
        initial = {"id": source.unused_id(text, name), "place": len(steps)}
        super().__init__(data, auto_id="step-%s", initial=initial)
        ids = [step.get("id") if isinstance(step, dict) else "a step" for step in steps]
        places = ["First", *(f"After {id_}" for id_ in ids)]
        self.fields["place"].choices = list(enumerate(places))  # type: ignore[attr-defined]


class PickerView(EditorView):
    role = Role.EDITOR

    @property
    def answers(self) -> Any:
        """None on the first visit, which brings only the Zap's text."""
        return self.request.POST if "filled" in self.request.POST else None

    def operation(self, key: str, kind: str, name: str) -> tuple[App, Trigger | Action]:
        app = visible_app(account_id=self.actor.account_id, key=key)
        offered: dict[str, Any] = {"trigger": app.triggers, "action": app.actions}.get(kind, {})  # type: ignore[assignment]
        if name not in offered:
            raise NotFound(f"{app.name} has no such trigger or action.")
        return app, offered[name]

    def step_form(self, app: App, operation: Trigger | Action) -> StepForm:
        mine = usable_connections(actor=self.actor).filter(app=app.key).order_by("name")
        names = list(mine.values_list("name", flat=True)[:_MOST_CONNECTIONS])
        return StepForm(self.answers, app, operation, names)

    def insert(self, place: PlaceForm, step: dict[str, Any]) -> HttpResponse:
        step = {"id": place.cleaned_data["id"], **step}
        definition = source.read_source(self.source)
        return self.replace(source.with_step(definition, step, place.cleaned_data["place"]))

    def replace(self, definition: dict[str, Any]) -> HttpResponse:
        return self.render("editor/inserted", source=rewrite(self.source, definition))


class Apps(PickerView):
    def get(self, request: HttpRequest, kind: str) -> HttpResponse:
        words = request.GET.get("search", "").casefold().split()
        found = []
        for app in visible_apps(account_id=self.actor.account_id):
            offered: dict[str, Any] = app.triggers if kind == "trigger" else app.actions
            matching = {
                name: each
                for name, each in offered.items()
                if all(word in f"{app.name} {each.name} {name}".casefold() for word in words)
            }
            if matching:
                found.append((app, matching.items()))
        flow = {
            name: each.summary for name, each in STEP_KINDS.items() if all(w in name for w in words)
        }
        return self.render("editor/apps", kind=kind, apps=found, flow=flow, searched=bool(words))


class FlowStep(PickerView):
    def post(self, request: HttpRequest, name: str) -> HttpResponse:
        if name not in STEP_KINDS:
            raise NotFound("There is no such kind of step.")
        place = PlaceForm(self.answers, self.source, name)
        if place.is_valid():
            return self.insert(place, {name: STEP_KINDS[name].example})
        about = {"name": name.capitalize(), "description": STEP_KINDS[name].summary}
        return self.render("editor/step", kind="action", operation=about, place=place)


class AppStep(PickerView):
    def post(self, request: HttpRequest, kind: str, key: str, name: str) -> HttpResponse:
        app, operation = self.operation(key, kind, name)
        form, place = self.step_form(app, operation), PlaceForm(self.answers, self.source, name)
        if form.is_valid() and (kind == "trigger" or place.is_valid()):
            step: dict[str, Any] = {"app": key, "event" if kind == "trigger" else "action": name}
            needed = key if app.connection and app.connection.required else None
            if connection := form.cleaned_data.get("connection") or needed:
                step["connection"] = connection
            if given := form.given():
                step["input"] = given
            if kind == "action":
                return self.insert(place, step)
            return self.replace(source.read_source(self.source) | {"trigger": step})
        root = "trigger" if kind == "trigger" else member_path("steps", place.initial["id"])
        return self.render(
            "editor/step",
            kind=kind,
            app=app,
            name=name,
            operation=operation,
            form=form,
            place=place if kind == "action" else None,
            fields=fields_in(operation.sample, root) if operation.sample else [],
        )


class Choices(PickerView):
    def post(
        self, request: HttpRequest, kind: str, key: str, name: str, field: str
    ) -> HttpResponse:
        app, operation = self.operation(key, kind, name)
        if field not in operation.inputs or not (listed := operation.inputs[field].choices_from):
            raise NotFound("This input has no list of choices.")
        form = self.step_form(app, operation)
        form.full_clean()
        choices = list_choices(
            actor=self.actor,
            key=key,
            name=listed,
            input=form.given() if form.is_bound else {},
            connection=request.POST.get("connection"),
        )
        return self.render("editor/choices", field=field, choices=choices)


_OPERATION = "picker/<slug:kind>/<str:key>/<str:name>"

urlpatterns = [
    path("picker/actions", Apps.as_view(), {"kind": "action"}, name="pick_action"),
    path("picker/triggers", Apps.as_view(), {"kind": "trigger"}, name="pick_trigger"),
    path("picker/flow/<slug:name>", FlowStep.as_view(), name="flow_step"),
    path(_OPERATION, AppStep.as_view(), name="app_step"),
    path(f"{_OPERATION}/<str:field>", Choices.as_view(), name="choices"),
]
