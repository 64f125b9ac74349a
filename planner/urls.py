"""Every route but /healthz, which planner.server.health answers ahead of routing."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import include, path
from django.views import defaults

urlpatterns = [
    path("", include("planner.web.urls")),
    path("", include("planner.api.urls")),
]


def handler404(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": "No such route. /api/v1/schema/ lists them."}, status=404)
    return defaults.page_not_found(request, exception)
