"""What the REST routes share: paging, checked input, errors, and the fields of anything that a job produces."""

from typing import Any

from rest_framework import serializers, status
from rest_framework.exceptions import APIException, UnsupportedMediaType
from rest_framework.pagination import PageNumberPagination
from rest_framework.request import Request
from rest_framework.response import Response

from planner.jobs.models import State
from planner.kube.errors import InputError
from planner.server.limits import describe_excess


class Pagination(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000


class Conflict(APIException):
    status_code = status.HTTP_409_CONFLICT
    default_code = "conflict"


class JobFields(serializers.Serializer):
    """Mix into the serializer of a model that has a `job`, and list JOB_FIELDS among its fields."""

    state = serializers.ChoiceField(State.choices, source="job.state", read_only=True)
    progress = serializers.FloatField(source="job.progress", read_only=True, help_text="From 0 to 1.")
    progress_text = serializers.CharField(source="job.progress_text", read_only=True)
    error = serializers.CharField(source="job.error", read_only=True, help_text="Why it failed; otherwise empty.")
    started_at = serializers.DateTimeField(source="job.started_at", read_only=True, allow_null=True)
    finished_at = serializers.DateTimeField(source="job.finished_at", read_only=True, allow_null=True)


JOB_FIELDS = ["state", "progress", "progress_text", "error", "started_at", "finished_at"]


def validated(shape: type[serializers.Serializer], request: Request, partial: bool = False) -> dict[str, Any]:
    """The request's body. One that does not have this shape answers 400."""
    return _checked(shape(data=request.data, partial=partial))


def queried(shape: type[serializers.Serializer], request: Request) -> dict[str, Any]:
    """Likewise, its query string."""
    return _checked(shape(data=request.query_params))


def _checked(serializer: serializers.Serializer) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    # rest_framework.views imports the classes that the settings name, some of them from this module.
    from rest_framework.views import exception_handler

    if isinstance(error, InputError):
        place = {"source": error.source, "line": error.line, "object": error.obj, "field": error.field}
        body = {"detail": str(error), **{key: value for key, value in place.items() if value}}
        return Response(body, status.HTTP_400_BAD_REQUEST)
    if excess := describe_excess(error):
        return Response({"detail": excess}, status.HTTP_413_REQUEST_ENTITY_TOO_LARGE)
    if isinstance(error, UnsupportedMediaType):
        accepted = " or ".join(parser.media_type for parser in context["view"].parser_classes)
        return Response({"detail": f"{error.detail} Set Content-Type to {accepted}."}, error.status_code)
    return exception_handler(error, context)
