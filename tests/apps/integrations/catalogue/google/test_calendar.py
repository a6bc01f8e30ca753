import pytest

from apps.integrations.registry import catalogue
from tests.apps.triggers.hooks.conftest import Owner
from tests.support.mock_api import Answer
from tests.support.stand_ins import GoogleCalendar
from zapcore.mappings import MappingError


def test_a_calendar_that_google_will_not_watch_is_polled(connect):
    calendar, events = GoogleCalendar(), "/calendar/v3/calendars/holidays/events"
    calendar.on("GET", "/calendar/v3/users/me/calendarList/primary", {"id": "ada@example.com"})
    calendar.on("GET", events, {"items": [], "nextSyncToken": "s"})
    refusal = {"errors": [{"reason": "pushNotSupportedForRequestedResource"}]}
    calendar.on("POST", f"{events}/watch", Answer(400, {"error": refusal}))
    owner = Owner()
    owner.actor = connect(calendar).actor
    trigger = {"app": calendar.app, "event": "new_event", "connection": calendar.app}
    zap = owner.zap(trigger | {"input": {"calendar": "holidays"}})
    assert "did not grant a hook" in owner.describe(zap)["notice"]


def test_mapped_text_invites_only_one_guest():
    input = {"summary": "Call", "start": "2027-02-01", "attendees": "{{trigger.email}}"}
    terms = catalogue.compile_action("google_calendar", "create_event", input, True)
    with pytest.raises(MappingError):
        terms.input.render({"trigger": {"email": "a@example.com, b@example.com"}})
