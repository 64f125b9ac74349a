"""The REST routes of every area."""

from django.urls import include, path

from planner.api.metrics import MetricsView

AREAS = ["accounts", "inventory", "topology", "scenarios", "planning", "live", "fleet"]

urlpatterns = [
    *(path("", include(f"planner.api.{area}.urls")) for area in AREAS),
    path("metrics", MetricsView.as_view(), name="metrics"),
]
