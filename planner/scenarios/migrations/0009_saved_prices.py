import django.db.models.deletion
from django.db import migrations, models

import planner.accounts.sealed


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0003_rosters"),
        ("scenarios", "0008_usage_samples"),
    ]

    operations = [
        migrations.CreateModel(
            name="SavedPrices",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", planner.accounts.sealed.SealedText(help_text="A PriceList, as JSON.")),
                (
                    "cluster",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="inventory.cluster"
                    ),
                ),
            ],
        ),
    ]
