"""Beat only reads its schedule and sends task names, so it loads none of our apps."""

from config.settings import ALL_APPS, DATABASES, LOGGING, REDIS_URL, SECRET_KEY, TIME_ZONE, USE_I18N

__all__ = ["ALL_APPS", "DATABASES", "LOGGING", "REDIS_URL", "SECRET_KEY", "TIME_ZONE", "USE_I18N"]

INSTALLED_APPS = ["django_celery_beat"]

# It has one thread, which keeps one connection.
DATABASES["default"]["OPTIONS"].pop("pool")
DATABASES["default"]["CONN_MAX_AGE"] = None
