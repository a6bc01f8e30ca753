"""HubSpot: the functions that its manifest names."""

from functools import partial
from time import time
from typing import Any
from urllib.parse import quote

from sandbox.sdk import Context, FailError, Listing, Reply
from zapcore.formats.times import replied_at
from zapcore.formats.values import as_text

Record = dict[str, Any]

OBJECTS = "/crm/objects/2026-03"
PAGE_SIZE = 200
OVERLAP_MS = 10 * 60 * 1000  # a record can reach the search index after younger ones

USUAL_PROPERTIES = {
    "contacts": ["email", "firstname", "lastname", "phone", "company", "lifecyclestage"],
    "companies": ["name", "domain", "phone"],
    "deals": ["dealname", "amount", "pipeline", "dealstage", "closedate"],
}
# HubSpot's own association types, by the input that names the other record.
LINKS = {
    "deals": {"contact_id": 3, "company_id": 341},
    "notes": {"contact_id": 202, "company_id": 190, "deal_id": 214},
}


def _list_since(kind: str, stamp: str, context: Context) -> Listing:
    """Pages by id, since a search ends at 10,000 results and any number can share one time."""
    since = context.cursor or _window_start(_search(context, kind, {"limit": 1}))
    page = context.page or {"since": since, "after": "0"}
    filters = [
        {"propertyName": stamp, "operator": "GTE", "value": page["since"]},
        {"propertyName": "hs_object_id", "operator": "GT", "value": page["after"]},
    ]
    query = {
        "filterGroups": [{"filters": filters}],
        "sorts": [{"propertyName": "hs_object_id", "direction": "ASCENDING"}],
        "properties": _wanted(kind, context.input.get("properties")),
        "limit": PAGE_SIZE,
    }
    reply = _search(context, kind, query)
    records = reply["body"]["results"]
    # What changes while later pages are read is left to the next poll.
    cursor = page.get("cursor") or _window_start(reply)
    if records and reply["body"].get("paging"):
        return {"items": records, "next": page | {"after": records[-1]["id"], "cursor": cursor}}
    return {"items": records, "cursor": cursor}


new_contacts = partial(_list_since, "contacts", "createdate")
updated_contacts = partial(_list_since, "contacts", "lastmodifieddate")
new_companies = partial(_list_since, "companies", "createdate")
new_deals = partial(_list_since, "deals", "createdate")
updated_deals = partial(_list_since, "deals", "hs_lastmodifieddate")


def upsert_contact(context: Context) -> Record:
    """HubSpot's own upsert does not support partial updates by email address."""
    properties = _properties(context.input)
    email = context.input["email"].strip()
    # It may be one of a contact's other addresses, which must not replace the main one.
    changes = {name: value for name, value in properties.items() if name != "email"}
    address = f"{OBJECTS}/contacts/{quote(email, safe='')}?idProperty=email"
    update = partial(context.request, url=address)
    if changes:
        update = partial(update, method="PATCH", json={"properties": changes})
    reply = update(accept=[404])
    if reply["status"] == 404:
        new = {"properties": _filled(changes) | {"email": email}}
        reply = context.request(url=f"{OBJECTS}/contacts", json=new, accept=[409])
        if reply["status"] != 409:
            return {**reply["body"], "created": True}
        if (again := update(accept=[404]))["status"] == 404:  # so another unique value clashed
            raise FailError(f"HubSpot answered 409 Conflict: {reply['body'].get('message')}")
        reply = again
    return {**reply["body"], "created": False}


def create_company(context: Context) -> Record:
    properties = _properties(context.input)
    if "domain" in properties:
        properties["domain"] = _domain(properties["domain"])
    return _create(context, "companies", properties)


def create_deal(context: Context) -> Record:
    own = {name: value for name, value in context.input.items() if name not in LINKS["deals"]}
    return _create(context, "deals", _properties(own))


def create_note(context: Context) -> Record:
    if not any(map(context.input.get, LINKS["notes"])):
        raise FailError("Give contact_id, company_id or deal_id, or nobody would see the note.")
    at = context.input.get("at") or str(int(time() * 1000))
    return _create(context, "notes", {"hs_note_body": context.input["body"], "hs_timestamp": at})


def update_record(context: Context) -> Record:
    input = context.input
    changes = _properties({"properties": input["properties"]})
    url = f"{OBJECTS}/{input['object']}/{input['id']}"
    if not changes:  # which HubSpot would refuse
        return dict(context.request(url=url)["body"])
    return dict(context.request(method="PATCH", url=url, json={"properties": changes})["body"])


def find_contact(context: Context) -> Record | None:
    email = quote(context.input["email"].strip(), safe="")
    return _read(context, "contacts", email, idProperty="email")


def get_record(context: Context) -> Record | None:
    return _read(context, context.input["object"], context.input["id"])


def find_company(context: Context) -> list[Record]:
    match = {"propertyName": "domain", "operator": "EQ", "value": _domain(context.input["domain"])}
    query = {
        "filterGroups": [{"filters": [match]}],
        "properties": USUAL_PROPERTIES["companies"],
        "limit": 1,
    }
    return list(_search(context, "companies", query)["body"]["results"])


def _search(context: Context, kind: str, query: Record) -> Reply:
    costs = {"search": 1, "calls": 0}
    return context.request(url=f"{OBJECTS}/{kind}/search", json=query, costs=costs)


def _read(context: Context, kind: str, key: str, **query: str) -> Record | None:
    query["properties"] = ",".join(_wanted(kind, context.input.get("properties")))
    reply = context.request(url=f"{OBJECTS}/{kind}/{key}", query=query, accept=[404])
    return None if reply["status"] == 404 else dict(reply["body"])


def _create(context: Context, kind: str, properties: dict[str, str]) -> Record:
    associations = [
        {
            "to": {"id": context.input[name]},
            "types": [{"associationCategory": "HUBSPOT_DEFINED", "associationTypeId": type_id}],
        }
        for name, type_id in LINKS.get(kind, {}).items()
        if context.input.get(name)
    ]
    record = {"properties": _filled(properties), "associations": associations}
    return dict(context.request(url=f"{OBJECTS}/{kind}", json=record)["body"])


def _properties(input: Record) -> dict[str, str]:
    named = {name: value for name, value in input.items() if name != "properties"}
    given = {name: value for name, value in named.items() if as_text(value).strip()}
    return {
        name: ";".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
        for name, value in ((input.get("properties") or {}) | given).items()
    }


def _filled(properties: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in properties.items() if text.strip()}


def _wanted(kind: str, extra: list[Any] | None) -> list[str]:
    names = ",".join(map(as_text, extra or ())).replace(",", " ").split()
    return list(dict.fromkeys(USUAL_PROPERTIES[kind] + names))


def _domain(text: str) -> str:
    """People paste a site's address, where HubSpot keeps its bare domain."""
    return text.strip().lower().split("://")[-1].partition("/")[0].removeprefix("www.")


def _window_start(reply: Reply) -> str:
    return str(replied_at(reply) * 1000 - OVERLAP_MS)
