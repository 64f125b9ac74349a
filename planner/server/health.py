"""GET /healthz."""

import logging
from collections.abc import Callable

from django.db import Error as DatabaseFailure
from django.http import HttpRequest, HttpResponse, JsonResponse

from planner.jobs.models import Job

log = logging.getLogger(__name__)

View = Callable[[HttpRequest], HttpResponse]


def health_middleware(get_response: View) -> View:
    """Answers ahead of the host and HTTPS checks, because probes call a container by its bare address."""

    def middleware(request: HttpRequest) -> HttpResponse:
        return health() if request.path in ("/healthz", "/healthz/") else get_response(request)

    return middleware


def health() -> HttpResponse:
    """Work is taken once its row is written, so only the database counts: jobs outlast a broker outage."""
    try:
        Job.objects.exists()
    except DatabaseFailure as error:
        log.error("The database does not answer: %s", error)
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})
