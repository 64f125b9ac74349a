from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("scenarios", "0009_saved_prices"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="verdict_words",
            field=models.CharField(blank=True, help_text="Where the question's own are not apt.", max_length=40),
        ),
        migrations.AddField(
            model_name="run",
            name="wrong_param",
            field=models.CharField(blank=True, help_text="The parameter that it failed on.", max_length=50),
        ),
    ]
