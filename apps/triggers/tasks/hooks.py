from celery import shared_task
from django.utils import timezone

from apps.triggers.hooks import volume
from apps.triggers.subscriptions import outages, pulling, upkeep


@shared_task
def tend_subscriptions() -> None:
    upkeep.tend_subscriptions(now=timezone.now())


@shared_task
def pull_events() -> None:
    pulling.pull_due(now=timezone.now())


@shared_task
def watch_hook_volume() -> None:
    volume.alert_on_collapses(now=timezone.now())


@shared_task
def watch_for_outages() -> None:
    outages.watch_for_outages(now=timezone.now())


SWEEPS = {
    watch_for_outages: outages.HEARTBEAT_SECONDS,
    tend_subscriptions: 5,
    pull_events: 5,
    watch_hook_volume: 600,
}
