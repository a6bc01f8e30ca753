from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("triggers", "0006_outage")]

    operations = [
        migrations.AddField(
            "subscription", "checked_for", models.TextField(default="", db_default="")
        )
    ]
