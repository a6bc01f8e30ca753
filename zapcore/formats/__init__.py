"""Reading and writing data: JSON, YAML, MIME, bodies, times, numbers. All of it is pure."""
