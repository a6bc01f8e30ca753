from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("connections", "0004_connection_user_in_doubt")]
    operations = [migrations.RenameModel("Keyprint", "KeyFingerprint")]
