"""Scenarios, runs, results and verdict changes."""

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("inventory", "0001_initial"),
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("draft", models.TextField(blank=True)),
                ("question", models.CharField(default="simulate", max_length=50)),
                ("params", models.JSONField(blank=True, default=dict)),
                (
                    "options",
                    models.JSONField(blank=True, default=dict, help_text="Those that differ from their defaults."),
                ),
                (
                    "variant",
                    models.CharField(
                        blank=True, help_text="Set where the draft is a variation, to compare.", max_length=40
                    ),
                ),
                ("automatic", models.BooleanField(default=False, help_text="Started by the watch.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("engine_version", models.CharField(blank=True, max_length=40)),
                ("verdict", models.CharField(blank=True, max_length=20)),
                ("summary", models.TextField(blank=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "detail_of",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="details",
                        to="scenarios.run",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="jobs.job"
                    ),
                ),
                (
                    "snapshot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="runs", to="inventory.snapshot"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Result",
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
                ("data", models.BinaryField()),
                ("claims", models.BinaryField(help_text="The ResourceClaims as the scheduler would write them.")),
            ],
        ),
        migrations.CreateModel(
            name="Scenario",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("description", models.TextField(blank=True)),
                (
                    "draft",
                    models.TextField(
                        blank=True, help_text="YAML. An empty draft explains the snapshot's pending pods."
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=1, help_text="Rises with each edit.")),
                ("watched", models.BooleanField(default=False, help_text="Rerun on each new snapshot of the cluster.")),
                (
                    "watched_through",
                    models.BigIntegerField(default=0, help_text="The last snapshot that the watch has dealt with."),
                ),
                (
                    "webhook",
                    models.BinaryField(default=b"", help_text="Encrypted, since such addresses often hold a secret."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "snapshot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="scenarios", to="inventory.snapshot"
                    ),
                ),
                (
                    "updated_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-updated_at", "-id"],
            },
        ),
        migrations.AddField(
            model_name="run",
            name="scenario",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="scenarios.scenario"
            ),
        ),
        migrations.CreateModel(
            name="VerdictChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("verdict", models.CharField(max_length=20)),
                ("previous_verdict", models.CharField(max_length=20)),
                ("summary", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "delivery",
                    models.CharField(
                        choices=[
                            ("none", "None"),
                            ("pending", "Pending"),
                            ("delivered", "Delivered"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="none",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("next_attempt_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("delivery_error", models.TextField(blank=True)),
                (
                    "previous_run",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="scenarios.run"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="scenarios.run"
                    ),
                ),
                (
                    "scenario",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="changes", to="scenarios.scenario"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
    ]
