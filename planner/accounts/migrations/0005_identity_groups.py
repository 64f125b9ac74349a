"""What a user's tokens depend on between two sign-ons."""

import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_identity"),
    ]

    operations = [
        migrations.AddField(
            model_name="identity",
            name="groups",
            field=models.JSONField(default=list, help_text="Those that gave a role at the last sign-on."),
        ),
        migrations.AddField(
            model_name="identity",
            name="signed_on_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
    ]
