from django.apps.registry import Apps
from django.db import migrations, models


def mark_stored_connections(apps: Apps, schema_editor: object) -> None:
    apps.get_model("connections", "Connection").objects.update(sealing_due=True)


class Migration(migrations.Migration):
    dependencies = [("connections", "0002_connection_keep_alive_at")]

    operations = [
        migrations.AddField(
            model_name="connection",
            name="sealing_due",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddIndex(
            model_name="connection",
            index=models.Index(
                condition=models.Q(("sealing_due", True)),
                fields=["id"],
                name="connection_sealing_due",
            ),
        ),
        migrations.RunPython(mark_stored_connections, migrations.RunPython.noop),
    ]
