"""Shapes, their counts and the Plan page's values, taken over from the `plans` app of 0.1 where it has tables."""

from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.core.management.color import no_style
from django.db import migrations, models


def take_over(apps: Any, editor: Any) -> None:
    connection, quote = editor.connection, editor.quote_name
    if "plans_shape" not in connection.introspection.table_names():
        return
    moved = [apps.get_model("scenarios", name) for name in ("FormValues", "Shape", "Headroom")]
    for model in moved:
        columns, name = ", ".join(quote(field.column) for field in model._meta.fields), model._meta.model_name
        editor.execute(f"INSERT INTO scenarios_{name} ({columns}) SELECT {columns} FROM plans_{name}")
    for model in reversed(moved):
        editor.execute(f"DROP TABLE plans_{model._meta.model_name}")
    for statement in connection.ops.sequence_reset_sql(no_style(), moved):
        editor.execute(statement)
    editor.execute("DELETE FROM django_migrations WHERE app = 'plans'")


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0001_initial"),
        ("jobs", "0001_initial"),
        ("scenarios", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="FormValues",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="scenarios.run",
                    ),
                ),
                ("values", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Shape",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("description", models.CharField(blank=True, max_length=300)),
                (
                    "draft",
                    models.TextField(help_text="YAML: one pod, workload or claim, with the templates that it needs."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="shapes", to="inventory.cluster"
                    ),
                ),
            ],
            options={
                "ordering": ["name", "id"],
            },
        ),
        migrations.CreateModel(
            name="Headroom",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "count",
                    models.PositiveIntegerField(
                        help_text="Null until it is counted, and if it could not be.", null=True
                    ),
                ),
                (
                    "at_least",
                    models.BooleanField(default=False, help_text="The count stopped at a limit or an unknown."),
                ),
                ("nodes", models.PositiveIntegerField(default=0, help_text="How many nodes they would use.")),
                ("cause", models.TextField(blank=True, help_text="What stops one more.")),
                ("problem", models.TextField(blank=True)),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="jobs.job"
                    ),
                ),
                (
                    "snapshot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="headroom", to="inventory.snapshot"
                    ),
                ),
                (
                    "shape",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="scenarios.shape"
                    ),
                ),
            ],
            options={
                "ordering": ["shape__name", "id"],
            },
        ),
        # Before the constraints, whose names the old tables hold.
        migrations.RunPython(take_over),
        migrations.AddConstraint(
            model_name="shape",
            constraint=models.UniqueConstraint(fields=("cluster", "name"), name="shape_once_per_cluster"),
        ),
        migrations.AddConstraint(
            model_name="headroom",
            constraint=models.UniqueConstraint(fields=("snapshot", "shape"), name="headroom_once_per_snapshot"),
        ),
    ]
