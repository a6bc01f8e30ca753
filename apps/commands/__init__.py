"""The `zapcore` commands that need the database."""
