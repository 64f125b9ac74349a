"""The headroom app."""

from django.apps import AppConfig


class HeadroomConfig(AppConfig):
    name = "planner.headroom"
