from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="snapshot",
            name="format_version",
            field=models.PositiveSmallIntegerField(default=2),
        ),
    ]
