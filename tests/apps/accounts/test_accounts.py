import pytest
from django.db import IntegrityError

from apps.accounts import tokens
from apps.accounts.actors import Actor
from apps.accounts.models import ApiToken, Notification, Role
from apps.accounts.notifications import notify
from apps.accounts.services import create_account
from apps.accounts.variables import VARS_BYTES, get_vars
from apps.lifecycle.variables import replace_vars, update_vars
from tests.factories import AccountFactory, MemberFactory, PlanFactory, UserFactory, make_actor
from zapcore.errors import Forbidden, Invalid, NotFound, TooLarge

pytestmark = pytest.mark.django_db


def test_one_address_owns_two_accounts_whatever_its_case():
    plan = PlanFactory().name
    first = create_account(name="One", plan=plan, email="Ada@Example.com ")
    second = create_account(name="Two", plan=plan, email="ada@example.com")
    assert first.user == second.user
    assert not first.user.has_usable_password()


@pytest.mark.parametrize(
    "wrong", [{"name": " "}, {"name": "x" * 201}, {"email": "ada"}, {"plan": "gold"}]
)
def test_a_wrong_account_names_its_field(wrong):
    with pytest.raises(Invalid) as refusal:
        create_account(**{"name": "One", "plan": PlanFactory().name} | wrong)
    assert [problem.field for problem in refusal.value.problems] == list(wrong)


def test_a_token_is_stored_hashed_and_ends_with_its_user():
    member = MemberFactory()
    token = tokens.create_token(actor=Actor.of(member), name="ci")
    assert token[4:-4] not in str(list(ApiToken.objects.values()))
    assert tokens.authenticate(token) == member
    assert tokens.authenticate(token + "x") is None
    member.user.is_active = False
    member.user.save()
    assert tokens.authenticate(token) is None


def test_an_owner_without_an_address_can_use_a_token():
    member = MemberFactory(user=None)
    assert tokens.authenticate(tokens.create_token(actor=Actor.of(member), name="ci")) == member


def test_only_an_owner_revokes_the_token_of_another():
    account = AccountFactory()
    token = tokens.create_token(actor=make_actor(account=account, role=Role.VIEWER), name="ci")
    token_id = ApiToken.objects.get().pk
    for actor in (make_actor(account=account, role=Role.EDITOR), make_actor()):
        with pytest.raises(NotFound):
            tokens.revoke_token(actor=actor, token_id=token_id)
    tokens.revoke_token(actor=make_actor(account=account), token_id=token_id)
    assert tokens.authenticate(token) is None


def test_vars_are_merged_bounded_and_closed_to_viewers():
    actor = make_actor()
    replace_vars(actor=actor, values={"z": 1, "a": "\x00", "old": 2})
    update_vars(actor=actor, values={"z": 10**30}, unset=["old", "unknown"])
    with pytest.raises(TooLarge, match="ZAPCORE_MAX_VARS_BYTES"):
        replace_vars(actor=actor, values={"big": "x" * VARS_BYTES})
    with pytest.raises(Forbidden):
        replace_vars(actor=make_actor(role=Role.VIEWER), values={})
    assert list(get_vars(account_id=actor.account_id).items()) == [("z", 10**30), ("a", "\x00")]


def test_a_notification_may_quote_any_text():
    notify(account_id=AccountFactory().pk, kind="run_failed", title="a\x00", body="\ud800")
    assert Notification.objects.values_list("title", "body").get() == ("a\ufffd", "\ufffd")


@pytest.mark.parametrize(
    ("constraint", "violate"),
    [
        ("user_email_lower_case", lambda _: UserFactory(email="Ada@example.com")),
        ("plan_terms_positive", lambda _: PlanFactory(weight=0)),
        ("member_role_known", lambda _: MemberFactory(role="admin")),
        ("member_once_per_account", lambda m: MemberFactory(account=m.account, user=m.user)),
    ],
)
def test_constraints(constraint, violate):
    with pytest.raises(IntegrityError, match=constraint):
        violate(MemberFactory())
