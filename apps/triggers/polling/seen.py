"""The seen set: 8-byte hashes of item keys, in the order in which the source last listed them."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b

from zapcore.limits import Limit

SEEN_IDS = Limit("ZAPCORE_MAX_SEEN_IDS", 250_000)
SPARE_IDS = 1_000  # kept beyond all that the source may still list

Hash = bytes

_HEADER = struct.Struct("<II??B")
_HASH = struct.Struct("8s")


def hash_of(key: str) -> Hash:
    return blake2b(key.encode(errors="surrogatepass"), digest_size=_HASH.size).digest()


def digest_of(keys: Sequence[str | None]) -> bytes:
    """Stands for a whole page's keys, at a fraction of the cost of hashing each."""
    return blake2b(repr(keys).encode(), digest_size=16).digest()


@dataclass(frozen=True, slots=True)
class SeenSet:
    hashes: Sequence[Hash] = ()  # newest first
    listed: int = 0  # how many of them the source may list at once
    unsettled: int = 0  # among this many at the front, shifting pages may have hidden a new item
    partial: bool = False  # the source lists older items than these, which we never read
    doubted: bool = False  # its connection has new credentials, which may list another's items
    # By which to know the list again. A change to them alone is not worth a write.
    traits: tuple[int, ...] = field(default=(), compare=False)

    def after(self, walked: Iterable[Hash], *, whole: bool, unsettled: int = 0) -> SeenSet:
        """The set once a walk has listed these. `whole`: it read to the end of the list."""
        merged = dict.fromkeys(walked)
        count = len(merged)
        merged.update(dict.fromkeys(self.hashes))
        # It never shrinks, since a source that lists nothing today may list it all tomorrow.
        listed = max(self.listed, count) if whole else self.listed + len(merged) - len(self.hashes)
        listed = min(listed, SEEN_IDS)
        return SeenSet(
            list(merged)[: min(listed + SPARE_IDS, SEEN_IDS)],
            listed,
            unsettled,
            partial=not whole and (self.partial or len(merged) > SEEN_IDS),
        )

    def pack(self) -> bytes:
        count = len(self.traits)
        header = _HEADER.pack(self.listed, self.unsettled, self.partial, self.doubted, count)
        return header + struct.pack(f"<{count}I", *self.traits) + b"".join(self.hashes)

    @classmethod
    def unpack(cls, packed: bytes) -> SeenSet:
        listed, unsettled, partial, doubted, count = _HEADER.unpack_from(packed)
        traits = struct.unpack_from(f"<{count}I", packed, _HEADER.size)
        hashes = [each for (each,) in _HASH.iter_unpack(packed[_HEADER.size + 4 * count :])]
        return cls(hashes, listed, unsettled, partial, doubted, traits)
