"""Every route but /healthz, which planner.server.health answers ahead of routing."""

from django.urls import include, path

from planner.server import errors

urlpatterns = [
    path("", include("planner.web.urls")),
    path("", include("planner.api.urls")),
]

handler404, handler500 = errors.not_found, errors.server_error
