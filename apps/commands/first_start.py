"""What a new installation begins with."""

from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from django.db import transaction

from apps.accounts.actors import Actor
from apps.accounts.models import DEFAULT_PLAN, Account, Plan
from apps.accounts.passwords import password_url
from apps.accounts.services import create_account
from apps.accounts.tokens import create_token
from apps.lifecycle.zaps import create_zap, turn_on
from apps.triggers.activation import describe_triggers
from zapcore.formats import jsonio

EXAMPLE = Path(__file__).with_name("welcome.yaml")
SAMPLE = '{"name": "Ada", "price": 12.5, "quantity": 3}'


class Welcome(NamedTuple):
    token: str
    hook_url: str
    workflow_id: UUID
    sample: str  # a body for the hook
    sign_in_url: str


@transaction.atomic  # the example calls no app, and a token that was never shown is no use
def set_up() -> Welcome | None:
    """Make the first account, with an example that is on. None if there is an account already."""
    Plan.objects.select_for_update().filter(pk=DEFAULT_PLAN).first()  # hosts may start together
    if Account.objects.exists():
        return None
    owner = create_account(name="default")
    actor = Actor.of(owner)
    zap = create_zap(actor=actor, definition=jsonio.load_document(EXAMPLE.read_bytes()))
    zap = turn_on(actor=actor, zap_id=zap.pk)
    hook_url = describe_triggers([zap])[zap.pk]["hook_url"]
    token = create_token(actor=actor, name="First token")
    return Welcome(token, hook_url, zap.pk, SAMPLE, password_url(owner))
