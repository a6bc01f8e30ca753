from celery import shared_task, signals
from django.utils import timezone

from apps.connections.authorization import drop_expired_authorizations
from apps.connections.oauth.keep_alive import refresh_idle_grants
from apps.connections.oauth.refresh import finish_refreshes
from apps.connections.vault.exposed_keys import seal_exposed_keys


@shared_task
def sweep_authorizations() -> None:
    drop_expired_authorizations(now=timezone.now())


@shared_task
def keep_grants_alive() -> None:
    refresh_idle_grants(now=timezone.now())


@shared_task
def sweep_exposed_keys() -> None:
    seal_exposed_keys()


@signals.worker_shutdown.connect
def keep_new_tokens(**_: object) -> None:
    finish_refreshes()


SWEEPS = {sweep_authorizations: 300, keep_grants_alive: 10, sweep_exposed_keys: 300}
