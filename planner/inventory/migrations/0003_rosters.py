import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0002_format_2"),
    ]

    operations = [
        migrations.CreateModel(
            name="StoredRoster",
            fields=[
                (
                    "snapshot",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="inventory.snapshot",
                    ),
                ),
                ("version", models.PositiveSmallIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("nodes", models.BinaryField()),
                ("pods", models.BinaryField()),
                ("workloads", models.BinaryField()),
            ],
        ),
        migrations.AddField(
            model_name="devicerow",
            name="pci_address",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="noderow",
            name="capacity_type",
            field=models.TextField(blank=True, help_text="Such as on-demand or spot. Empty where no label says."),
        ),
        migrations.AddField(
            model_name="noderow",
            name="instance_type",
            field=models.TextField(blank=True),
        ),
    ]
