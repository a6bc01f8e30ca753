from django.apps.registry import Apps
from django.db import migrations, models


def doubt_unfinished_reconnects(apps: Apps, schema_editor: object) -> None:
    connections = apps.get_model("connections", "Connection").objects
    connections.filter(resume_due=True).update(user_in_doubt=True)


class Migration(migrations.Migration):
    dependencies = [("connections", "0003_connection_sealing_due")]
    operations = [
        migrations.AddField(
            model_name="connection",
            name="user_in_doubt",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.RunPython(doubt_unfinished_reconnects, migrations.RunPython.noop),
    ]
