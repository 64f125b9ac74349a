import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import planner.accounts.sealed


class Migration(migrations.Migration):
    dependencies = [
        ("scenarios", "0002_shapes"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("location", models.TextField(blank=True, help_text="Where its answer led.")),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="scenario",
            name="from_plan",
            field=models.BooleanField(default=False, help_text="Made to hold a question, and not edited since."),
        ),
        migrations.AddField(
            model_name="scenario",
            name="options",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name="scenario",
            name="owner",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="scenario",
            name="params",
            field=planner.accounts.sealed.SealedJSON(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name="scenario",
            name="question",
            field=models.CharField(default="simulate", help_text="What the editor and the watch ask.", max_length=50),
        ),
        migrations.AlterField(
            model_name="formvalues",
            name="values",
            field=planner.accounts.sealed.SealedJSON(),
        ),
        migrations.AlterField(
            model_name="headroom",
            name="cause",
            field=planner.accounts.sealed.SealedNote(blank=True, help_text="What stops one more."),
        ),
        migrations.AlterField(
            model_name="headroom",
            name="problem",
            field=planner.accounts.sealed.SealedNote(blank=True),
        ),
        migrations.AlterField(
            model_name="result",
            name="claims",
            field=planner.accounts.sealed.SealedBytes(
                help_text="The ResourceClaims as the scheduler would write them."
            ),
        ),
        migrations.AlterField(
            model_name="result",
            name="data",
            field=planner.accounts.sealed.SealedBytes(),
        ),
        migrations.AlterField(
            model_name="run",
            name="draft",
            field=planner.accounts.sealed.SealedText(blank=True),
        ),
        migrations.AlterField(
            model_name="run",
            name="params",
            field=planner.accounts.sealed.SealedJSON(blank=True, default=dict),
        ),
        migrations.AlterField(
            model_name="run",
            name="summary",
            field=planner.accounts.sealed.SealedNote(blank=True),
        ),
        migrations.AlterField(
            model_name="scenario",
            name="draft",
            field=planner.accounts.sealed.SealedText(
                blank=True, help_text="YAML. An empty draft explains the snapshot's pending pods."
            ),
        ),
        migrations.AlterField(
            model_name="shape",
            name="draft",
            field=planner.accounts.sealed.SealedText(
                help_text="YAML: one pod, workload or claim, with the templates that it needs."
            ),
        ),
        migrations.AlterField(
            model_name="verdictchange",
            name="summary",
            field=planner.accounts.sealed.SealedNote(),
        ),
    ]
