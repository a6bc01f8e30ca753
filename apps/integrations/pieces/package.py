"""What is stored of a piece besides its code. Its manifest is made from this."""

from typing import Any

from msgspec import Struct, field

from zapcore.runtime.limits import MB, Limit

CODE_BYTES = Limit("ZAPCORE_MAX_PIECE_BYTES", 32 * MB)


class _Described(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """In the piece's own words, so nothing in it is believed."""

    label: str = ""
    help: str = ""


class Option(_Described, frozen=True, kw_only=True):
    value: Any = None


class Property(_Described, frozen=True, kw_only=True):
    type: str = ""
    required: bool = False
    default: Any = None
    options: list[Option] = []
    refreshers: list[str] = []  # the inputs that its options or fields depend on
    properties: dict[str, Property] = {}


class OAuth(_Described, frozen=True, kw_only=True):
    authorize_url: str = ""
    token_url: str = ""
    scopes: list[str] = []
    pkce: bool = False
    in_header: bool = False
    parameters: dict[str, str] = {}


class SignIn(Property, frozen=True, kw_only=True):
    oauth: OAuth | None = None


class Operation(_Described, frozen=True, kw_only=True):
    properties: dict[str, Property] = {}
    needs_auth: bool = True
    only_reads: bool = False
    # The rest are a trigger's.
    type: str = ""
    sample: Any = None
    renewal: str = ""  # a cron expression
    handshake: tuple[str, str] = ("", "")  # how one is known, and by which name


class Metadata(_Described, frozen=True, kw_only=True):
    authors: list[str] = []
    auths: list[SignIn] = []
    actions: dict[str, Operation] = {}
    triggers: dict[str, Operation] = {}


class Piece(Struct, frozen=True, kw_only=True, omit_defaults=True):
    package: str
    release: str  # its version on npm
    integrity: str  # npm's hash of the package
    digest: str  # of its packed code
    metadata: Metadata = field(default_factory=Metadata)
    hosts: list[str] = []  # as in a manifest, or an origin
    places: list[str] = []  # where in a request a secret may go
    allowed: list[str] = []  # those of both that a person added
    tokens: dict[str, list[str]] = {}  # the names of those it signs in for, by `exchange_of`
    token_values: list[str] = []  # paths in a token reply, which the piece reads
    set_up_by_hand: list[str] = []  # webhook triggers that subscribe to nothing
    # Why, by a name such as `actions.send`, `triggers.new_row` or `auth.oauth2`.
    left_out: dict[str, str] = {}
