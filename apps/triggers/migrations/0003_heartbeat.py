from django.apps.registry import Apps
from django.db import migrations, models
from django.utils import timezone


def tend_subscriptions_soon(apps: Apps, schema_editor: object) -> None:
    """The sweep then primes the polls that back them up."""
    subscriptions = apps.get_model("triggers", "Subscription").objects
    subscriptions.filter(state="active").update(due_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("triggers", "0002_reread_lists")]
    operations = [
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("id", models.SmallIntegerField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.RunPython(tend_subscriptions_soon, migrations.RunPython.noop),
    ]
