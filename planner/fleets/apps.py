"""The fleets app."""

from django.apps import AppConfig


class FleetsConfig(AppConfig):
    name = "planner.fleets"
