"""A consistent copy of an embedded server's data, taken while it runs."""

from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connection

from planner.accounts.models import User
from planner.server.datadir import KEY_FILE


class Command(BaseCommand):
    help = "Copy the SQLite database and the secret key into a new folder, which then works as a data directory."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path)

    def handle(self, *args: Any, folder: Path, **options: Any) -> None:
        if connection.vendor != "sqlite":
            raise CommandError("This server uses PostgreSQL. Back it up with pg_dump, and keep STOWPLAN_SECRET_KEY.")
        if User._meta.db_table not in connection.introspection.table_names():
            raise CommandError(f"No server has run in {settings.DATA_DIR}. Name its folder with --data-dir.")
        try:
            folder.mkdir(mode=0o700, parents=True)
        except OSError as error:
            raise CommandError(f"Cannot make the new folder {folder}: {error.strerror}.") from None
        database, key = folder / "stowplan.sqlite3", folder / KEY_FILE
        for file in (database, key):
            file.touch(mode=0o600)
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(database)])
        key.write_text(str(settings.SECRET_KEY))
        self.stdout.write(f"Backed up to {folder}. It holds the key to stored credentials, so keep it private.")
