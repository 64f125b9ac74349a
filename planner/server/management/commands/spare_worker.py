"""The process of planner.jobs.spare."""

from typing import Any

from django.core.management.base import BaseCommand

from planner.jobs import spare


class Command(BaseCommand):
    help = "Take jobs that are left waiting behind long ones. `stowplan serve` runs this."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        spare.work()
