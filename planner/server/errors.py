"""What a request gets when no view answers it: JSON for programs, and a page for people."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from planner.jobs import database

RETRY_SECONDS = 5


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if _from_a_program(request):
        return JsonResponse({"detail": "No such route. /api/v1/schema/ lists them."}, status=404)
    return defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles the exception, also for one that middleware raised."""
    if database.will_pass(sys.exception()):
        headers = {"Retry-After": str(RETRY_SECONDS)}
        if _from_a_program(request):
            return JsonResponse({"detail": "The database does not answer. Try again."}, status=503, headers=headers)
        return HttpResponse(render_to_string("503.html"), status=503, headers=headers)
    if _from_a_program(request):
        return JsonResponse({"detail": "Internal error. The server's log has the details."}, status=500)
    return defaults.server_error(request)


def _from_a_program(request: HttpRequest) -> bool:
    return request.path.startswith("/api/") or request.path == "/metrics"
