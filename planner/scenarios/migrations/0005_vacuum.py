"""Both databases keep the old text of a changed row in their files until those are rewritten."""

from typing import Any

from django.db import migrations

TABLES = ["scenario", "run", "result", "verdictchange", "shape", "headroom", "formvalues"]


def vacuum(apps: Any, editor: Any) -> None:
    if not apps.get_model("jobs", "Job").objects.exists() and not apps.get_model("scenarios.Scenario").objects.exists():
        return
    if editor.connection.vendor == "sqlite":
        editor.execute("VACUUM")
        editor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    else:
        editor.execute(f"VACUUM FULL jobs_job, fleets_fit, {', '.join(f'scenarios_{name}' for name in TABLES)}")


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("scenarios", "0004_encrypt"), ("fleets", "0002_sealed")]
    operations = [migrations.RunPython(vacuum)]
