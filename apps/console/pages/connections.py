"""Connections: making, testing, reconnecting and disconnecting."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import path, reverse

from apps.accounts.models import Role
from apps.connections.authorization import redirect_uri
from apps.connections.lookup import (
    connections_of,
    get_connection,
    get_disconnectable,
    get_own_connection,
    get_reconnectable,
)
from apps.connections.models import Connection
from apps.connections.services import (
    Connected,
    create_connection,
    describe_connected,
    is_testable,
    why_unrevoked,
)
from apps.console.connection_form import CredentialsForm
from apps.console.forms import show_refusal
from apps.console.views import ConsoleView
from apps.integrations.manifest import App
from apps.integrations.outlines import built_in_outlines, installed_outlines
from apps.integrations.registry import app_or_blank, get_app, visible_app
from apps.lifecycle import connections as lifecycle
from apps.lifecycle.disconnecting import disconnect
from apps.zaps.models import ON
from apps.zaps.services import zaps_of
from zapcore.errors import Forbidden, NotFound, Refusal


class SettingsForm(forms.Form):
    name = forms.CharField(
        max_length=200, help_text="The Zaps that name it are rewritten to match."
    )
    rate_limit = forms.CharField(
        required=False, max_length=50, label="Rate limit (optional)", help_text="Such as 5/s."
    )


class ConnectionsView(ConsoleView):
    section = "connections"

    def credentials(self, app: App, stored: Connection | None = None) -> CredentialsForm:
        if app.connection is None:
            raise NotFound(f"{app.name} needs no connection.")
        query = self.request.GET
        data = self.request.POST if self.request.method == "POST" else None
        return CredentialsForm(data, app, query.get("auth"), stored, moving="move" in query)

    def render(self, template: str, /, status: int = 200, **context: Any) -> HttpResponse:
        return super().render(template, status, callback_url=redirect_uri(), **context)

    def finish(self, connected: Connected) -> HttpResponse:
        connection, url = connected
        if url is None:
            level = messages.SUCCESS if is_testable(connection) else messages.INFO
            messages.add_message(self.request, level, describe_connected(connection))
            return self.go(reverse("console:connection", args=[connection.id]))
        # The policy lets a form lead only to us, also through redirects, so a page goes between.
        return self.render("authorize", url=url, app=get_app(connection.app))

    def zaps_of(self, connection: Connection) -> dict[str, Any]:
        zaps = zaps_of(account_id=connection.account_id)
        zaps = zaps.filter(connection_ids__contains=[connection.id])
        return {
            "page": self.paginate(zaps, by="created_at"),
            "stops": zaps.filter(status__in=ON).count(),
        }


class Connections(ConnectionsView):
    def get(self, request: HttpRequest) -> HttpResponse:
        page = self.paginate(connections_of(actor=self.actor).defer("sealed"), by="created_at")
        rows = [(connection, app_or_blank(connection.app)) for connection in page.rows]
        return self.render("connections", page=page, rows=rows)


class ChooseApp(ConnectionsView):
    role = Role.EDITOR

    def get(self, request: HttpRequest) -> HttpResponse:
        account_id = self.actor.account_id
        installed = installed_outlines(account_id=account_id, text="", among="apps", most=100)
        apps = [app for app in (*built_in_outlines(), *installed.outlines) if app.connects]
        apps.sort(key=lambda app: app.name.casefold())
        return self.render("connectable", apps=apps)


class Connect(ConnectionsView):
    role = Role.EDITOR

    def get(self, request: HttpRequest, key: str) -> HttpResponse:
        app = visible_app(account_id=self.actor.account_id, key=key)
        return self.render("connect", app=app, form=self.credentials(app))

    def post(self, request: HttpRequest, key: str) -> HttpResponse:
        app = visible_app(account_id=self.actor.account_id, key=key)
        form = self.credentials(app)
        if form.is_valid():
            name, fields = form.cleaned_data["name"], form.values()
            try:
                connected = create_connection(actor=self.actor, app=key, name=name, fields=fields)
            except Refusal as refusal:
                show_refusal(form, refusal)
            else:
                return self.finish(connected)
        return self.render("connect", 400, app=app, form=form)


class OneConnection(ConnectionsView):
    def get(self, request: HttpRequest, connection_id: UUID) -> HttpResponse:
        connection = get_connection(actor=self.actor, connection_id=connection_id)
        if not (app := app_or_blank(connection.app)).connection:
            messages.warning(request, f"This server no longer has the app {app.name}.")
            return self.go(reverse("console:disconnect", args=[connection.id]))
        return self._page(connection, self.credentials(app, connection))

    def post(self, request: HttpRequest, connection_id: UUID) -> HttpResponse:
        connection = get_reconnectable(actor=self.actor, connection_id=connection_id)
        form = self.credentials(get_app(connection.app), connection)
        if form.is_valid():
            try:
                connected = lifecycle.reconnect(
                    actor=self.actor, connection_id=connection_id, fields=form.values()
                )
            except Refusal as refusal:
                show_refusal(form, refusal)
            else:
                return self.finish(connected)
        return self._page(connection, form, 400)

    def _page(
        self, connection: Connection, form: CredentialsForm, status: int = 200
    ) -> HttpResponse:
        initial = {"name": connection.name, "rate_limit": connection.rate_limit}
        return self.render(
            "connection",
            status,
            connection=connection,
            app=form.app,
            form=form,
            settings=SettingsForm(initial=initial),
            may_change=self._may(get_own_connection, connection),
            may_disconnect=self._may(get_disconnectable, connection),
            may_reconnect=self._may(get_reconnectable, connection),
            **self.zaps_of(connection),
        )

    def _may(self, get: Callable[..., Connection], connection: Connection) -> bool:
        try:
            get(actor=self.actor, connection_id=connection.id)
        except Forbidden:
            return False
        return True


class Settings(ConnectionsView):
    def post(self, request: HttpRequest, connection_id: UUID) -> HttpResponse:
        get_own_connection(actor=self.actor, connection_id=connection_id)
        chosen = self.checked(SettingsForm(request.POST)).cleaned_data
        lifecycle.reconnect(actor=self.actor, connection_id=connection_id, fields=None, **chosen)
        return self.done("The settings are saved.", "connection", connection_id)


class Probe(ConnectionsView):
    def post(self, request: HttpRequest, connection_id: UUID) -> HttpResponse:
        ok, problem = lifecycle.probe(actor=self.actor, connection_id=connection_id)
        if ok:
            return self.done("The connection works.")
        if ok is None:
            messages.info(request, str(problem))
        else:
            messages.error(request, f"The test failed. {problem}")
        return self.back()


class Disconnect(ConnectionsView):
    def get(self, request: HttpRequest, connection_id: UUID) -> HttpResponse:
        connection = get_disconnectable(actor=self.actor, connection_id=connection_id)
        return self.render(
            "disconnect",
            connection=connection,
            app=app_or_blank(connection.app),
            unrevoked=why_unrevoked(connection),
            **self.zaps_of(connection),
        )

    def post(self, request: HttpRequest, connection_id: UUID) -> HttpResponse:
        if done := disconnect(actor=self.actor, connection_id=connection_id):
            level = messages.SUCCESS if done.clean else messages.WARNING
            told = f"It is disconnected, and its credentials are deleted here. {done.told}"
        else:
            level = messages.INFO
            told = "The app is slow, so disconnecting goes on. You will be told if anything fails."
        messages.add_message(request, level, told)
        return self.go(reverse("console:connections"))


_ONE = "connections/<uuid:connection_id>"

urlpatterns = [
    path("connections", Connections.as_view(), name="connections"),
    path("connections/new", ChooseApp.as_view(), name="connectable"),
    path("connections/new/<str:key>", Connect.as_view(), name="connect"),
    path(_ONE, OneConnection.as_view(), name="connection"),
    path(f"{_ONE}/settings", Settings.as_view(), name="connection_settings"),
    path(f"{_ONE}/test", Probe.as_view(), name="connection_test"),
    path(f"{_ONE}/disconnect", Disconnect.as_view(), name="disconnect"),
]
