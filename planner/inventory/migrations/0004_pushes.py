from django.db import migrations, models

_ORIGINS = [
    ("upload", "Upload"),
    ("push", "Pushed"),
    ("live", "Live import"),
    ("topology", "Topology added"),
    ("demo", "Demo"),
]


class Migration(migrations.Migration):
    dependencies = [("inventory", "0003_rosters")]

    operations = [
        migrations.AlterField(
            "snapshot", "origin", models.CharField(choices=_ORIGINS, default="upload", max_length=16)
        ),
    ]
