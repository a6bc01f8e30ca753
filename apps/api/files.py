"""Downloading a run's files."""

from uuid import UUID

from django.http import HttpResponse
from django.urls import path
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from apps.api.views import ApiView
from apps.runs.history.reading import get_run_file
from zapcore.formats.files import File

_BYTES = "application/octet-stream"


def download(file: File) -> HttpResponse:
    """A stranger chose its type and name, so a browser must only save it."""
    name = "".join(filter(str.isprintable, file.name))
    saving = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(file.content, content_type=_BYTES, headers=saving)


class RunFileView(ApiView):
    @extend_schema(
        operation_id="get_execution_file", responses={(200, _BYTES): OpenApiTypes.BINARY}
    )
    def get(self, request: Request, execution_id: UUID, file_id: UUID) -> HttpResponse:
        """The bytes of a file in the run's trigger or steps, whether or not it is archived."""
        account_id = self.actor.account_id
        return download(get_run_file(account_id=account_id, run_id=execution_id, file_id=file_id))


urlpatterns = [path("executions/<uuid:execution_id>/files/<uuid:file_id>", RunFileView.as_view())]
