"""The way back in for someone who has lost their password."""

from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from planner.accounts import signin, users


class Command(BaseCommand):
    help = "Print a link that signs a user in once. It ends their earlier links and their sessions."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--url", default=settings.PUBLIC_URL or "http://127.0.0.1:8000", help="The server's URL.")

    def handle(self, *args: Any, username: str, url: str, **options: Any) -> None:
        user = users.named(username)
        if user is None or not user.is_active or user.signs_on:
            raise CommandError(f"There is no active user named {username!r} who signs in here, and not at a provider.")
        self.stdout.write(url.rstrip("/") + signin.make_link(user))
