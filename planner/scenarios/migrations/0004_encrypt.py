"""Encrypts what 0.1 stored, and gives each scenario its owner and its question from its runs."""

import re
from typing import Any

from django.db import migrations

from planner.accounts.sealed import seal_plain_columns

COLUMNS = [
    *("Scenario.draft", "Run.draft", "Run.params", "Run.summary", "Result.data", "Result.claims"),
    *("VerdictChange.summary", "Shape.draft", "Headroom.cause", "Headroom.problem", "FormValues.values"),
]
QUOTES_A_VALUE = re.compile(r"\.(?:env|envFrom|args|command|lifecycle|\w+Probe|annotations)\b|the alias \*")


def encrypt(apps: Any, editor: Any) -> None:
    seal_plain_columns(apps, editor, *(f"scenarios.{column}" for column in COLUMNS))


def describe(apps: Any, editor: Any) -> None:
    scenarios, forms = (apps.get_model("scenarios", name).objects for name in ("Scenario", "FormValues"))
    for scenario in scenarios.defer("draft"):
        runs = scenario.runs.filter(detail_of=None).defer("draft").order_by("id")
        first, last = runs.first(), runs.filter(variant="").last()
        found = {"owner": first.created_by_id if first and scenario.revision > 1 else scenario.updated_by_id}
        if last:
            found |= {"question": last.question, "params": last.params, "options": last.options}
        if first and scenario.revision == 1:
            compared = first.variant and scenario.name.startswith("Which is better for ")
            found["from_plan"] = bool(compared or forms.filter(run=first).exists())
        scenarios.filter(pk=scenario.pk).update(**found)


def withhold(apps: Any, editor: Any) -> None:
    """Every role reads a run's error."""
    failed = apps.get_model("jobs", "Job").objects.filter(kind="run", state="failed")
    for pk, error in list(failed.values_list("pk", "error")):
        if QUOTES_A_VALUE.search(error):
            failed.filter(pk=pk).update(error="The draft has a mistake, which the editor shows to planners.")


class Migration(migrations.Migration):
    dependencies = [("scenarios", "0003_sealed"), ("jobs", "0002_sealed")]
    operations = [migrations.RunPython(encrypt), migrations.RunPython(describe), migrations.RunPython(withhold)]
