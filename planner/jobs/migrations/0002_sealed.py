from django.db import migrations

import planner.accounts.sealed


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="job",
            name="error",
            field=planner.accounts.sealed.SealedNote(blank=True),
        ),
        migrations.RunPython(
            lambda apps, editor: planner.accounts.sealed.seal_plain_columns(apps, editor, "jobs.Job.error")
        ),
    ]
