"""An app's deliveries, read as its manifest describes them."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from hmac import compare_digest
from typing import Any, Self

import msgspec

from apps.connections.models import Connection
from apps.connections.vault.keyring import open_values
from apps.integrations.manifest.triggers import Delivery, FixedReply, Handshake
from apps.integrations.operator import app_values
from apps.integrations.registry import get_app
from apps.integrations.runtime.compiled import applies, find, output_of, template
from apps.integrations.runtime.hooks import delivered_item, delivery_of
from apps.integrations.runtime.polls import Source
from apps.runs.admission import Event, StaleZap, is_first_to_claim
from apps.triggers.hooks import answers, events
from apps.triggers.hooks.reading import Incoming
from apps.triggers.models import Subscription
from apps.triggers.subscriptions.records import (
    ITEM_KEY_SECONDS,
    hook_of,
    item_key,
    open_record,
    source_of,
)
from apps.zaps.models import Zap
from apps.zaps.trigger_secrets import stored_secrets
from zapcore.flow.plan import Inlet
from zapcore.formats import jsonio
from zapcore.formats.bodies import Payload
from zapcore.formats.signatures import SCHEMES, BadSignature, Scheme, signing_key
from zapcore.formats.times import parse_duration
from zapcore.mappings import MISSING, Template, compile_template
from zapcore.runtime.db import borrowed_connection


def scheme_of(delivery: Delivery) -> Scheme | None:
    signature = delivery.signature
    return SCHEMES[signature] if isinstance(signature, str) else signature


def secret_of(delivery: Delivery, context: dict[str, Any]) -> str | None:
    return events.key_text(template(delivery.secret), context)


class Reading:
    """One delivery. `secrets` is what the manifest's `secret` may read."""

    def __init__(self, delivery: Delivery, incoming: Incoming, secrets: dict[str, Any]) -> None:
        self.delivery = delivery
        self.incoming = incoming
        self._secrets = secrets
        self._scheme = scheme_of(delivery)

    @cached_property
    def payload(self) -> Payload:
        return events.payload_of(self.incoming)

    @cached_property
    def context(self) -> dict[str, Any]:
        request = events.uncensored(self.request(signatures=False), self.incoming)
        return {"body": self.payload.value, "request": request}

    @cached_property
    def events(self) -> list[Any]:
        body = self.payload.value
        if isinstance(body, str) and (self.delivery.events or body.lstrip().startswith(("{", "["))):
            body = jsonio.loads(body.encode())  # refuses it, where no event would have matched
        found = _listed(find(self.delivery.events, body)) if self.delivery.events else [body]
        events.check_count(len(found))
        return found

    def narrowed_to(self, own_events: list[Any]) -> Self:
        """Not even `request.raw` may show one account the events of another."""
        if len(own_events) == len(self.events):
            return self
        narrowed = copy(self)
        narrowed.events = own_events
        narrowed.incoming = replace(self.incoming, body=jsonio.dumps(own_events))
        return narrowed

    def request(self, *, signatures: bool) -> dict[str, Any]:
        return events.request_of(self.incoming, self._scheme, signatures=signatures)

    def verify_and_shake_hands(self) -> answers.Answer | None:
        """The answer to a handshake, or None for a delivery that is to be believed."""
        if self.incoming.method == "HEAD":
            return answers.as_json(200, {})
        handshakes = self.delivery.handshakes
        if answer := self._shake([each for each in handshakes if not each.signed]):
            return answer
        if self._scheme:
            events.check_signature(self._scheme, self._key(self._scheme), self.incoming)
        if self.delivery.token:
            self._check_tokens(template(self.delivery.token))
        return self._shake([each for each in handshakes if each.signed])

    def _check_tokens(self, token: Template) -> None:
        secret = secret_of(self.delivery, self._secrets)
        given = (events.key_text(token, self.context | {"event": each}) for each in self.events)
        proofs = [secret and it and compare_digest(ascii(it), ascii(secret)) for it in given]
        if not (proofs and all(proofs)):
            raise BadSignature("The delivery does not hold the subscription's secret.")

    def reply(self) -> answers.Answer | None:
        return answers.fixed(self.delivery.reply) if self.delivery.reply else None

    def _key(self, scheme: Scheme) -> bytes:
        try:
            return signing_key(scheme, secret_of(self.delivery, self._secrets) or "")
        except ValueError as error:
            raise BadSignature(f"The signature cannot be checked. {error}") from None

    def _shake(self, handshakes: list[Handshake]) -> answers.Answer | None:
        for handshake in handshakes:
            if applies(handshake, self.context):
                written = compile_template(msgspec.to_builtins(handshake.reply))
                return answers.fixed(FixedReply(**written.render(self.context)))
        return None


class Listener:
    """One subscription of a Zap, ready to pick its events out of deliveries."""

    def __init__(self, subscription: Subscription, zap: Zap, inlet: Inlet) -> None:
        app = get_app(subscription.app)
        record = open_record(subscription)
        connection = subscription.connection
        self.id = subscription.pk
        self.shared_id = subscription.shared_id
        self.app, self._app = app.key, app
        self.event, self.is_piece = subscription.event, app.piece is not None
        self.delivery = delivery_of(app, subscription.event)
        self.is_live = (
            zap.is_on
            and subscription.state == Subscription.State.ACTIVE
            and subscription.source == source_of(inlet.trigger)
        )
        self._hook = hook_of(subscription)
        self.pings, self.one_for = self._hook.ping, self._hook.one_for
        self.lag = parse_duration(self._hook.lag) if self._hook.lag else 0
        self.context = {
            "app": app_values(app),
            "connection": open_values(connection) if connection else {},
            "input": record.input | stored_secrets(zap),
            "subscription": record.values,
        }
        self._zap = zap
        self._source = subscription.source
        self._connection = connection
        self.reads_raw = inlet.reads_raw
        has_twin = app.triggers[subscription.event].poll is not None
        self._twin = Source(app, subscription.event, record.input) if has_twin else None

    def is_at(self, token: str, *, owned: bool) -> bool:
        """`owned` says that the token is that of the Zap's own URL."""
        if self.delivery.route or self.shared_id:
            return False
        if owned and not self._hook.subscribe:
            return True
        # A piece may subscribe with some connections, and be set up by hand with others.
        return bool(self._hook.subscribe or self.is_piece) and compare_digest(token, self.id.hex)

    def confirm_connection(self) -> None:
        """Reconnecting can change the secret, and does not raise the revision of the Zap."""
        if self._connection and "connection." in self.delivery.secret:
            unchanged = Connection.objects.filter(
                pk=self._connection.pk, revision=self._connection.revision
            )
            with borrowed_connection():
                if not unchanged.exists():
                    raise StaleZap

    def wanted_in(self, reading: Reading) -> list[dict[str, Any]]:
        """The context of each event that this Zap asked for."""
        shared = reading.context | {key: self.context[key] for key in ("input", "connection")}
        contexts = (shared | {"event": event} for event in reading.events)
        return [each for each in contexts if applies(self._hook, each)]

    def events_in(self, reading: Reading) -> list[Event]:
        wanted: list[Any] = []
        event_keys: list[str | None] = []
        for context in self.wanted_in(reading):
            items = _listed(find(self._hook.items, context["event"]))
            if self._hook.output is not None:
                items = [output_of(self._hook, context | {"item": item}) for item in items]
            elif code := self._hook.code:
                items = [delivered_item(self._app, code, context["input"], it) for it in items]
            wanted += items
            event_keys += [self._event_key(context)] * len(items)
        events.check_count(len(wanted))
        keys = [
            self._dedupe_key(item, event_key)
            for item, event_key in zip(wanted, events.told_apart(event_keys), strict=True)
        ]
        return events.make_events(
            reading.incoming,
            reading.request(signatures=self.reads_raw),
            [self._shaped(item) for item in wanted],
            keys,
            reading.payload.files,
            reads_raw=self.reads_raw,
        )

    def _shaped(self, item: Any) -> Any:
        """Steps see the same fields whether the item was delivered or polled."""
        if self._twin is None or self._twin.poll.output is None:
            return item
        return output_of(self._twin.poll, {"input": self._twin.input, "item": item})

    def _event_key(self, context: dict[str, Any]) -> str | None:
        event_id = self.delivery.event_id
        text = events.key_text(template(event_id), context) if event_id else None
        return f"event:{text}" if text else None

    def _dedupe_key(self, item: Any, event_key: str | None) -> str | None:
        """Only the first delivery of an item that recurs shares its key with the poll."""
        if not (id := self._twin.key(item) if self._twin else None):
            return event_key
        key = item_key(self._source, id)
        if not (self._hook.recurs and event_key):
            return key
        with borrowed_connection():
            is_first = is_first_to_claim(self._zap, key, event_key, ITEM_KEY_SECONDS)
        return key if is_first else event_key


def _listed(found: Any) -> list[Any]:
    if found is MISSING or found is None:
        return []
    return found if isinstance(found, list) else [found]
