from django.apps.registry import Apps
from django.db import migrations


def forget_top_pages(apps: Apps, schema_editor: object) -> None:
    """An unchanged top page was taken to speak for a list of any order, so each is read again."""
    apps.get_model("triggers", "PollState").objects.update(etag=None, digest=None)


class Migration(migrations.Migration):
    dependencies = [("triggers", "0001_initial")]
    operations = [migrations.RunPython(forget_top_pages, migrations.RunPython.noop)]
