import django.db.models.deletion
from django.db import migrations, models

import planner.accounts.sealed
import planner.scenarios.models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0001_initial"),
        ("scenarios", "0005_vacuum"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="name",
            field=planner.accounts.sealed.SealedNote(blank=True, help_text="Of a run with no scenario."),
        ),
        migrations.AlterField(
            model_name="run",
            name="options",
            field=planner.accounts.sealed.SealedJSON(
                blank=True, default=dict, help_text="Those that differ from their defaults."
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="scenario",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="scenarios.scenario"
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="snapshot",
            field=models.ForeignKey(
                on_delete=planner.scenarios.models.protect_if_saved, related_name="runs", to="inventory.snapshot"
            ),
        ),
        migrations.AlterField(
            model_name="scenario",
            name="options",
            field=planner.accounts.sealed.SealedJSON(blank=True, default=dict),
        ),
    ]
