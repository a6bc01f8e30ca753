from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("zaps", "0007_deleted_zaps")]

    operations = [
        migrations.AddField("zapversion", "reads_raw", models.BooleanField(null=True)),
        migrations.AddField("zapversion", "responds", models.BooleanField(null=True)),
    ]
