"""The pages of every area."""

from django.urls import include, path

AREAS = ["accounts", "inventory", "topology", "scenarios", "planning", "queues", "live", "fleet"]

urlpatterns = [path("", include(f"planner.web.{area}.urls")) for area in AREAS]
