"""What a running process needs: batching, the database, Redis, limits, logs and metrics."""
