"""Options may hold a base, which is as private as a draft."""

from typing import Any

from django.db import migrations

from planner.accounts.sealed import seal_plain_columns


def encrypt(apps: Any, editor: Any) -> None:
    seal_plain_columns(apps, editor, "scenarios.Scenario.options", "scenarios.Run.options")


class Migration(migrations.Migration):
    dependencies = [("scenarios", "0006_unsaved_runs")]
    operations = [migrations.RunPython(encrypt)]
