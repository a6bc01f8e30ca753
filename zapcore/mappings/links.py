"""Which mapped addresses may become links."""

import re

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):")


def is_safe_link(address: str) -> bool:
    scheme = _SCHEME.match(re.sub(r"[\x00-\x20]", "", address).lower())
    return scheme is None or scheme[1] in ("http", "https", "mailto", "tel", "cid")
