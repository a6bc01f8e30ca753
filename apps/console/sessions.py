"""Which of their accounts a signed-in user is working in."""

from django.http import HttpRequest
from django.middleware.csrf import rotate_token

from apps.accounts.models import Member

CHOSEN_ACCOUNT = "account_id"


def memberships(request: HttpRequest) -> list[Member]:
    """The chosen one first. Read for every request, so a change of role holds at once."""
    chosen = request.session.get(CHOSEN_ACCOUNT)
    members = Member.objects.filter(user=request.user.pk, user__isnull=False)
    members = members.select_related("account", "user")
    return sorted(members, key=lambda member: (member.account_id != chosen, member.pk))


def choose_account(request: HttpRequest, account_id: int) -> None:
    """It grants nothing: an account that the user is not in is passed over."""
    request.session[CHOSEN_ACCOUNT] = account_id
    rotate_token(request)  # or a form that is open in another tab would be saved into this account
