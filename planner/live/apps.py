"""The live import app."""

from django.apps import AppConfig


class LiveConfig(AppConfig):
    name = "planner.live"
