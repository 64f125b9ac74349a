import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0003_rosters"),
        ("scenarios", "0007_encrypt_options"),
    ]

    operations = [
        migrations.CreateModel(
            name="UsageSample",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("hour", models.DateTimeField()),
                ("taken_at", models.DateTimeField()),
                (
                    "data",
                    models.BinaryField(
                        help_text="Compressed JSON. Empty where the import could not read what is in use."
                    ),
                ),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="inventory.cluster"
                    ),
                ),
            ],
            options={
                "ordering": ["hour"],
                "constraints": [models.UniqueConstraint(fields=("cluster", "hour"), name="one_usage_sample_an_hour")],
            },
        ),
    ]
