"""Every route but /healthz, which planner.server.health answers ahead of routing."""

from django.urls import include, path

urlpatterns = [
    path("", include("planner.web.urls")),
    path("", include("planner.api.urls")),
]
