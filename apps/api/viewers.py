"""Applies a viewer's mask to a request and its response, for the API and the console alike."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, QueryDict

from apps.runs.history.masking import ViewerMask


def unmask_request(mask: ViewerMask, request: HttpRequest, arguments: dict[str, Any]) -> None:
    """Aliases in the path's arguments and in the query become ids. The URL stays as it came."""
    for name, value in arguments.items():
        if isinstance(value, UUID):
            arguments[name] = UUID(mask.with_ids(str(value)))
    request.GET = QueryDict(mask.with_ids(request.GET.urlencode()))


def mask_response(mask: ViewerMask, response: HttpResponse) -> None:
    response.content = mask.text(response.content)
    for header in ("Location", "HX-Redirect"):
        if header in response:
            response[header] = mask.text(response[header].encode()).decode()
