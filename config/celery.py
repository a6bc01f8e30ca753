"""The Celery app. A message is only a nudge, so nothing here pays for delivery guarantees."""

import os
import socket

from celery import Celery, signals
from celery.app.amqp import AMQP
from django.conf import settings

from config.broker import Connection
from zapcore.runtime.primary_redis import plain_url

# They would load every view into processes that serve none.
os.environ["CELERY_SKIP_CHECKS"] = "1"


def broker_url(redis_url: str) -> str:
    """Kombu spells a Unix socket differently from redis-py, and by default trusts any server."""
    redis_url = plain_url(redis_url).removesuffix("?")
    if redis_url.startswith("unix:"):
        return "redis+socket:" + redis_url.removeprefix("unix:").replace("db=", "virtual_host=")
    if redis_url.startswith("rediss:") and "ssl_cert_reqs=" not in redis_url:
        return f"{redis_url}{'&' if '?' in redis_url else '?'}ssl_cert_reqs=required"
    return redis_url


def transport_options() -> dict[str, object]:
    """Kombu's wait for a task ignores `socket_timeout`. The health check and keepalives end it."""
    probes = {socket.TCP_KEEPIDLE: 4, socket.TCP_KEEPINTVL: 2, socket.TCP_KEEPCNT: 3}
    return {
        "max_retries": 0,  # else a sender would wait out an outage, and then for up to 30 s more
        "health_check_interval": 3,
        "socket_timeout": 5,
        "socket_connect_timeout": 2,
        "socket_keepalive": True,
        "socket_keepalive_options": probes | {socket.TCP_USER_TIMEOUT: 10_000},
    }


class Messaging(AMQP):
    Connection = Connection


app = Celery("zapcore", amqp=Messaging)
app.conf.update(
    broker_url=broker_url(settings.REDIS_URL),
    broker_channel_error_retry=True,  # else a Redis that is full or busy ends the worker
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options=transport_options(),
    beat_scheduler="config.scheduler:Scheduler",
    beat_max_loop_interval=1,
    result_expires=None,  # else beat adds a task to clean up results
    task_acks_late=False,  # late acks stall the gevent pool; leases do their job
    task_ignore_result=True,
    task_routes={"apps.runs.tasks.retain_history": {"queue": "heavy"}},  # beat knows only names
    task_publish_retry=False,
    worker_cancel_long_running_tasks_on_connection_loss=True,  # moot; else it warns at each loss
    worker_enable_remote_control=False,
)
app.set_default()  # the current app is otherwise local to this greenlet
app.autodiscover_tasks()


@signals.setup_logging.connect
def keep_djangos_logging(**_: object) -> None:
    """Celery replaces the logging set-up unless something listens to this signal."""
