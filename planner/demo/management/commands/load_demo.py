"""`manage.py load_demo`."""

from typing import Any

from django.core.management.base import BaseCommand

from planner.demo.loader import load_demo


class Command(BaseCommand):
    help = "Add the made-up sample fleet and its scenarios. Clusters that exist are left alone."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        added = ", ".join(cluster.name for cluster in load_demo())
        if options["verbosity"]:
            self.stdout.write(f"Added {added}." if added else "The sample fleet is already there.")
