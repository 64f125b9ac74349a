"""Refuses an oversized or malformed request from its first line and headers, before anything reads the body."""

from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse

View = Callable[[HttpRequest], HttpResponse]


def request_limits_middleware(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        return _refusal(request) or get_response(request)

    return middleware


def describe_excess(error: Exception) -> str | None:
    """The limit behind an error that Django raises part-way through a form."""
    if isinstance(error, RequestDataTooBig):
        return _body_limit()
    if isinstance(error, TooManyFilesSent):
        return f"The request is over the limit of {settings.DATA_UPLOAD_MAX_NUMBER_FILES} files. Send an archive."
    if isinstance(error, TooManyFieldsSent):
        return f"The request is over the limit of {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS} fields."
    return None


def _body_limit() -> str:
    return (
        f"The text is over the request size limit of {settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20} MiB "
        "(STOWPLAN_MAX_BODY_MIB). A larger snapshot can be uploaded as a file."
    )


def _refusal(request: HttpRequest) -> HttpResponse | None:
    # PostgreSQL cannot so much as compare a string that holds a NUL.
    if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
        return _refuse(request, 400, "The address holds a NUL character.")
    length = request.META.get("CONTENT_LENGTH") or ""
    if not length.isdecimal():
        if "chunked" in request.headers.get("Transfer-Encoding", ""):
            return _refuse(request, 411, "The request needs a Content-Length header.")
        return None
    if request.content_type != "multipart/form-data":
        return _refuse(request, 413, _body_limit()) if int(length) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE else None
    if int(length) > settings.MAX_UPLOAD_BYTES:
        message = (
            f"The upload is over the upload size limit of {settings.MAX_UPLOAD_BYTES >> 20} MiB "
            "(STOWPLAN_MAX_UPLOAD_MIB). Compress it with gzip."
        )
        return _refuse(request, 413, message)
    return None


def _refuse(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
