from django.db import migrations

# These turn over in seconds, so PostgreSQL analyses them as often as it may. With its usual sample
# of 30,000 rows, a backlog would cost it a third of a second each time.
SMALL_SAMPLES = """
DO $$
DECLARE statement text;
BEGIN
    FOR statement IN
        SELECT format('ALTER TABLE %s ALTER %I SET STATISTICS 5', attrelid::regclass, attname)
        FROM pg_attribute
        WHERE attrelid IN ('runs_run'::regclass, 'runs_runstep'::regclass)
            AND attnum > 0 AND NOT attisdropped
    LOOP
        EXECUTE statement;
    END LOOP;
END $$
"""


class Migration(migrations.Migration):
    dependencies = [("runs", "0012_packed_payloads")]

    operations = [migrations.RunSQL([SMALL_SAMPLES], migrations.RunSQL.noop)]
