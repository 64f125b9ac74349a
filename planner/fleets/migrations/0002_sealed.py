from django.db import migrations

import planner.accounts.sealed


class Migration(migrations.Migration):
    dependencies = [
        ("fleets", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="fit",
            name="result",
            field=planner.accounts.sealed.SealedJSON(blank=True, help_text="A ClusterFit.", null=True),
        ),
        migrations.RunPython(
            lambda apps, editor: planner.accounts.sealed.seal_plain_columns(apps, editor, "fleets.Fit.result")
        ),
    ]
