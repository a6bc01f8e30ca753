"""What an app's manifest can say. These structs also give the published JSON Schema."""

from apps.integrations.manifest.actions import Action, Find, Lock, Update
from apps.integrations.manifest.app import App, manifest_schema
from apps.integrations.manifest.auth import Auth, ConnectionSpec, OAuth2
from apps.integrations.manifest.fields import Field
from apps.integrations.manifest.requests import (
    Ban,
    Choices,
    Paginate,
    RateLimit,
    ReplyRule,
    Request,
)
from apps.integrations.manifest.triggers import (
    Bulk,
    Delivery,
    FixedReply,
    Handshake,
    Hook,
    Poll,
    Route,
    Sync,
    Trigger,
)

__all__ = [
    "Action",
    "App",
    "Auth",
    "Ban",
    "Bulk",
    "Choices",
    "ConnectionSpec",
    "Delivery",
    "Field",
    "Find",
    "FixedReply",
    "Handshake",
    "Hook",
    "Lock",
    "OAuth2",
    "Paginate",
    "Poll",
    "RateLimit",
    "ReplyRule",
    "Request",
    "Route",
    "Sync",
    "Trigger",
    "Update",
    "manifest_schema",
]
