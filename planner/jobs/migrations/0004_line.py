"""Jobs can be put in a line."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_turns"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="line",
            field=models.CharField(blank=True, help_text="Jobs in one line run in turn, oldest first.", max_length=300),
        ),
    ]
