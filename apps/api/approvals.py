"""The page behind an approval link. The link is the only credential, so there is no CSRF token."""

from contextlib import suppress
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from apps.accounts.actors import Actor
from apps.api.settings import PLAIN_PAGE_POLICY
from apps.runs.waits.approvals import decide_approval, find_approval, read_link
from zapcore.errors import Conflict, Invalid, NotFound, Problem, Refusal, Unavailable
from zapcore.formats import jsonio
from zapcore.formats.values import as_text
from zapcore.runtime.db import DATABASE_DOWN
from zapcore.runtime.outages import report_outage


@csrf_exempt
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def approval_page(request: HttpRequest, token: str) -> HttpResponse:
    now = timezone.now()
    try:
        run_id, step_name = read_link(token)
        approval = find_approval(run_id=run_id, step_name=step_name, now=now)
        if request.method != "POST":
            return _page(request, approval=approval)
        answer = _answer(request)
        comment = as_text(answer.get("comment"))
        if answer.get("decision") not in ("approve", "reject"):
            raise Invalid(Problem("", "The decision must be approve or reject."))
        approved = answer["decision"] == "approve"
        decide_approval(
            actor=Actor.system(approval.account_id, "approval link"),
            approval=approval,
            approved=approved,
            comment=comment,
            now=now,
        )
    except Invalid as error:
        return _page(request, 400, approval=approval, comment=comment, message=str(error))
    except (NotFound, Conflict) as error:
        return _page(request, 404 if isinstance(error, NotFound) else 409, message=str(error))
    except Exception as error:
        if not (report_outage(error) or isinstance(error, (Unavailable, *DATABASE_DOWN))):
            raise
        return _page(request, 503, message="The service is unavailable. Try again shortly.")
    return _page(request, message="Approved." if approved else "Rejected.")


def _answer(request: HttpRequest) -> dict[str, Any]:
    if request.content_type == "application/json":
        with suppress(Refusal):
            return answer if isinstance(answer := jsonio.loads(request.body), dict) else {}
    return request.POST.dict()


def _page(request: HttpRequest, status: int = 200, **context: object) -> HttpResponse:
    response = render(request, "api/approval.html", context, status=status)
    response["Content-Security-Policy"] = f"{PLAIN_PAGE_POLICY}; script-src 'self'"
    return response


urlpatterns = [path("approvals/<str:token>", approval_page)]
