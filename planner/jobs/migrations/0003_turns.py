"""Jobs count the turns that they gave up to quicker work."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0002_sealed"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="turns",
            field=models.PositiveIntegerField(default=0, help_text="The attempts that gave way to quicker work."),
        ),
    ]
