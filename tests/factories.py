"""Rows for tests. They skip the services, so a Zap's definition is stored unchecked."""

import uuid

import factory
from django.db import transaction
from factory.django import DjangoModelFactory

from apps.accounts.actors import Actor
from apps.accounts.models import Account, Member, Plan, Role, User
from apps.zaps.models import Status, Zap, ZapVersion
from zapcore.formats import jsonio

CATCH = {"app": "webhook", "event": "catch"}
PASS = {"id": "always", "filter": {"field": "{{run.id}}", "op": "exists"}}


class PlanFactory(DjangoModelFactory):
    """Like `unlimited`, but its own row, since `transactional_db` empties the table of plans."""

    class Meta:
        model = Plan

    name = factory.LazyFunction(lambda: f"plan-{uuid.uuid4().hex[:8]}")
    poll_interval = 60
    weight = 4
    concurrency = 2000
    retention_days = 30
    shares_connections = True


class AccountFactory(DjangoModelFactory):
    """`AccountFactory(plan__concurrency=2)` gives it other terms."""

    class Meta:
        model = Account

    name = factory.Sequence("Account {}".format)
    plan = factory.SubFactory(PlanFactory)


class UserFactory(DjangoModelFactory):
    class Meta:
        model = User

    email = factory.Sequence("user{}@example.com".format)


class MemberFactory(DjangoModelFactory):
    class Meta:
        model = Member

    account = factory.SubFactory(AccountFactory)
    user = factory.SubFactory(UserFactory)
    role = Role.OWNER


def make_actor(**member_fields):
    return Actor.of(MemberFactory(**member_fields))


class ZapFactory(DjangoModelFactory):
    """An active Zap at version 1. Give `trigger` and `steps`, or a whole `definition`.

    `connections` has the id of each connection that it refers to, by reference.
    """

    class Meta:
        model = Zap

    class Params:
        trigger = CATCH
        steps = [PASS]

    account = factory.SubFactory(AccountFactory)
    status = Status.ACTIVE
    definition = factory.LazyAttribute(
        lambda zap: {"name": "A Zap", "trigger": zap.trigger, "steps": zap.steps}
    )
    connections = factory.LazyFunction(dict)

    @classmethod
    @transaction.atomic
    def _create(cls, model_class, *, definition, connections, **fields):
        copied = {
            "name": definition["name"],
            "key": definition.get("key"),
            "concurrency": definition.get("concurrency"),
            "flood_threshold": definition.get("flood_threshold"),
            "trigger_app": definition["trigger"]["app"],
            "trigger_event": definition["trigger"]["event"],
            "connection_ids": list(connections.values()),
            "pause_reasons": ["owner"] if fields["status"] == Status.PAUSED else [],
        }
        zap = Zap(**copied | fields)
        zap.version = ZapVersion.objects.create(
            zap_id=zap.pk,
            account=zap.account,
            number=1,
            definition=jsonio.dumps(definition),
            connections={ref: str(value) for ref, value in connections.items()},
        )
        zap.save(force_insert=True)
        return zap
