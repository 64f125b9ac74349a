"""The tables that release 0.1 kept in an app of their own, for the test of the upgrade."""

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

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
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="plans.shape"),
                ),
            ],
            options={
                "ordering": ["shape__name", "id"],
            },
        ),
        migrations.AddConstraint(
            model_name="shape",
            constraint=models.UniqueConstraint(fields=("cluster", "name"), name="shape_once_per_cluster"),
        ),
        migrations.AddConstraint(
            model_name="headroom",
            constraint=models.UniqueConstraint(fields=("snapshot", "shape"), name="headroom_once_per_snapshot"),
        ),
    ]
