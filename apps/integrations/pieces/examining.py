"""Works out what a piece can do here, where it calls, and where it puts its secrets."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import msgspec
from msgspec.structs import replace

from apps.integrations.pieces.calling import LACKS
from apps.integrations.pieces.hosts import hosts_of
from apps.integrations.pieces.manifest import app_of, sign_in_fault, sign_ins_of
from apps.integrations.pieces.npm import source_of
from apps.integrations.pieces.package import Metadata, Piece
from apps.integrations.pieces.placeholders import ELSEWHERE, PLACE, logins_in, misplaced, uses_in
from apps.integrations.pieces.rehearsal import FIELD_HOST, SETTING_UP, Rehearsal, Trial
from apps.integrations.pieces.tokens import is_login
from apps.integrations.pieces.tracing import Tracing
from zapcore.errors import Invalid, Problem
from zapcore.formats.credentials import names_credential

_Trials = Mapping[str, Trial]  # by operation

_TRIGGER_TYPES = ("POLLING", "WEBHOOK", "APP_WEBHOOK")
_READ_OF_TOKEN = re.compile(r"""auth\??\.data(?:\??\.(\w+(?:\??\.\w+)?)|(?:\?\.)?\[["'](\w+))""")
_USUAL_TOKEN_VALUES = ("instance_url", "api_domain", "team.id", "team_id", "merchant_id")
_UNUSED = "No request of the piece carries its secret unchanged, and it cannot be given the secret."


def examine(key: str, fetched: Piece, code: bytes, *, account_id: int) -> Piece:
    """Of `fetched`, only what npm told and what a person allowed is read."""
    piece = replace(fetched, metadata=Metadata(), left_out={}, token_values=[], set_up_by_hand=[])
    try:
        metadata = msgspec.convert(
            Rehearsal(app_of(key, piece), code, account_id).describe(), Metadata
        )
    except msgspec.ValidationError as error:
        raise Invalid(Problem("package", f"The piece's metadata is not valid: {error}.")) from None
    source = source_of(code).decode(errors="replace")
    piece = replace(piece, metadata=metadata, token_values=_token_values(metadata, source))
    piece = replace(piece, left_out=_declared_faults(piece))
    piece = _with_secrets_marked(key, piece, code, account_id)

    rehearsal = Rehearsal(app := app_of(key, piece), code, account_id)
    kinds: list[str | None] = [*app.connection.auth] if app.connection else [None]
    rehearsed = {kind: rehearsal.try_all(kind) for kind in kinds}
    by_kind = {kind: trials for kind, (trials, _) in rehearsed.items()}
    likely = set().union(
        *(_likely_places([*it.values(), *more]) for it, more in rehearsed.values())
    )
    faults = {kind: _faults(piece, kind, trials, likely) for kind, trials in by_kind.items()}
    left_out = _left_out(faults) | piece.left_out

    kept = []
    for kind, (trials, others) in rehearsed.items():
        if f"auth.{kind}" not in left_out:
            kept += [*others, *(trial for name, trial in trials.items() if name not in left_out)]
    places = set(filter(PLACE.fullmatch, piece.allowed))
    for request in (request for trial in kept for request in trial.requests):
        uses = uses_in(request)
        places |= likely.intersection(use.place for use in uses)
        if is_login(request, uses):  # it may not have found its token in the made-up reply
            places.add("header authorization")
    if "query access_token" in places:  # and a token from a dropdown, as RFC 6750 has it
        places.add("body access_token")
    tracing = Tracing(app, code, account_id, places)
    for kind in filter(None, kinds):
        if f"auth.{kind}" not in left_out:
            tracing.trace(kind)
    places = tracing.places
    origins = set().union(*(trial.origins for trial in kept))
    hosts = hosts_of(origins, rehearsal.field_names, metadata, source)
    return replace(
        piece,
        hosts=[*hosts, *sorted(set(piece.allowed) - places - set(hosts))],
        places=sorted(places),
        tokens={exchange: sorted(names) for exchange, names in sorted(tracing.tokens.items())},
        left_out=dict(sorted(left_out.items())),
        set_up_by_hand=[
            name
            for name, trigger in app.triggers.items()
            if trigger.hook and all(_is_quiet(it[f"triggers.{name}"]) for it in by_kind.values())
        ],
    )


def _with_secrets_marked(key: str, piece: Piece, code: bytes, account_id: int) -> Piece:
    """Where no field is a secret by its type or name, those that the piece signs in with are."""
    rehearsal, sign_ins = Rehearsal(app := app_of(key, piece), code, account_id), sign_ins_of(piece)
    for kind, auth in app.connection.auth.items() if app.connection else ():
        if auth.oauth2 or any(each.secret for each in auth.fields.values()):
            continue
        trials = rehearsal.try_all(kind)[0].values()
        sent = " ".join(text for it in trials for each in it.requests for text in logins_in(each))
        used = FIELD_HOST.findall(sent)
        marked = {
            name: replace(sign_ins[kind].properties[name], type="SECRET_TEXT")
            for number, name in enumerate(rehearsal.field_names)
            if str(number) in used and name in auth.fields
        }
        sign_ins[kind] = replace(sign_ins[kind], properties=sign_ins[kind].properties | marked)
    return replace(piece, metadata=replace(piece.metadata, auths=list(sign_ins.values())))


def _token_values(metadata: Metadata, source: str) -> list[str]:
    if not any(each.oauth for each in metadata.auths):
        return []
    read = {(path or name).replace("?", "") for path, name in _READ_OF_TOKEN.findall(source)}
    read |= {path for path in _USUAL_TOKEN_VALUES if path in source}
    return sorted(path for path in read if path.isascii() and not names_credential(path))


def _declared_faults(piece: Piece) -> dict[str, str]:
    about = piece.metadata
    faults = {f"auth.{kind}": sign_in_fault(each) for kind, each in sign_ins_of(piece).items()}
    if faults and all(faults.values()):
        reason = next(iter(faults.values()))
        for group, members in (("actions", about.actions), ("triggers", about.triggers)):
            faults |= {f"{group}.{name}": reason for name, it in members.items() if it.needs_auth}
    for name, trigger in about.triggers.items():
        if trigger.type not in _TRIGGER_TYPES:
            faults[f"triggers.{name}"] = LACKS["server"]
    return {name: reason for name, reason in faults.items() if reason}


def _likely_places(trials: Iterable[Trial]) -> set[str]:
    """Those that are named for a credential, and a secret's only one if it is a header or path."""
    places = defaultdict(set)
    for request in (request for trial in trials for request in trial.requests):
        for use in uses_in(request):
            places[use.placeholder].add(use.place)
    only = {min(each) for each in places.values() if len(each) == 1}
    return {
        place
        for place in filter(PLACE.fullmatch, set().union(*places.values()))
        if (place in only and place.startswith(("header", "path")))
        or (not place.startswith("path") and names_credential(place.split()[1], signatures=False))
    }


def _faults(
    piece: Piece, kind: str | None, trials: _Trials, places: Collection[str]
) -> dict[str, str]:
    """Under one kind of sign-in, for every operation: why it cannot run, or nothing."""
    sign_in = app_of("", piece).connection
    has_secret = bool(kind and sign_in and sign_in.secret_names(sign_in.auth[kind]))
    faults = {
        name: _fault(trial, places, piece.allowed, has_secret) for name, trial in trials.items()
    }
    working = (trial for name, trial in trials.items() if not faults[name])
    signs_in = any(uses_in(request) for trial in working for request in trial.requests)
    del faults[SETTING_UP]
    if has_secret and not signs_in and (any(faults.values()) or not _needs_no_request(trials)):
        reason = next(filter(None, faults.values()), _UNUSED)
        return {name: fault or reason for name, fault in faults.items()}
    return faults


def _needs_no_request(trials: _Trials) -> bool:
    return all(it.first.error is None for name, it in trials.items() if name != SETTING_UP)


def _fault(
    trial: Trial, places: Collection[str], allowed: Collection[str], has_secret: bool
) -> str:
    if trial.lacks:
        return LACKS[trial.lacks]
    uses = [(request, uses_in(request)) for request in trial.requests]
    for request, found in uses:
        for use in misplaced(request, found, places, allowed):
            if use.place == ELSEWHERE or not PLACE.fullmatch(use.place):
                return "It puts its secret in an address or in content, where it could be read."
            return f"It puts its secret in `{use.place}`, which has to be allowed."
    reports, first = trial.reports, trial.first
    if has_secret and first.used_key and not any(found for _, found in uses):
        return LACKS["signing"]
    if first.wanted_token and first.error is not None and not trial.requests:
        return "It needs a second token from its sign-in, and only the access token is kept."
    if "verify" in reports and not reports["verify"].used_key:
        return "Its deliveries cannot be checked without giving the piece their secret."
    if first.sets_schedule and not trial.requests:
        return "It only keeps time, which the schedule app does."
    return ""


def _left_out(faults: Mapping[str | None, Mapping[str, str]]) -> dict[str, str]:
    """A kind of sign-in with which nothing runs, and an operation that runs with no other."""
    useless = {kind: min(it.values()) for kind, it in faults.items() if it and all(it.values())}
    usable = [each for kind, each in faults.items() if kind not in useless] or [*faults.values()]
    left_out = {f"auth.{kind}": reason for kind, reason in useless.items() if kind}
    names = usable[0]
    return left_out | {name: usable[0][name] for name in names if all(it[name] for it in usable)}


def _is_quiet(trial: Trial) -> bool:
    enabled = trial.reports["onEnable"]
    return enabled.is_finished and enabled.error is None and not trial.subscribes
