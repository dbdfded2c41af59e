"""One process's copy of the ledger's facts, so that no rule waits for the ledger."""

from functools import cache
from typing import TypeVar

import msgspec

from hamsift.domain.facts import FROM_OUTGOING_MAIL, Kind, key_of
from hamsift.scoring.compact import CompactMap

T = TypeVar("T")

_PRESENT = "present"

_decoder = cache(msgspec.msgpack.Decoder)


class Known:
    def __init__(self, *, with_outgoing_mail: bool = False) -> None:
        """Facts from outgoing mail may be millions, and bear only on mail with an envelope."""
        self.with_outgoing_mail = with_outgoing_mail
        self.kinds = [kind for kind in Kind if with_outgoing_mail or kind not in FROM_OUTGOING_MAIL]
        self.serial = 0
        """Of the last change that it includes."""
        self._keys = {kind: CompactMap((_PRESENT,)) for kind in FROM_OUTGOING_MAIL}
        self._values: dict[Kind, dict[int, bytes]] = {
            kind: {} for kind in Kind if kind not in FROM_OUTGOING_MAIL
        }

    def set(self, kind: Kind, key: int, value: bytes | None) -> None:
        if kind in self._keys:
            self._keys[kind].set(key, None if value is None else _PRESENT)
        elif value is None:
            self._values[kind].pop(key, None)
        else:
            self._values[kind][key] = value

    def has_any(self, kind: Kind) -> bool:
        return bool(self._values[kind])

    def has(self, kind: Kind, *key: object) -> bool:
        """For the kinds that have no value."""
        keys = self._keys[kind]
        return bool(keys and keys.get(key_of(*key)))

    def get(self, kind: Kind, shape: type[T], *key: object) -> T | None:
        return self.by_key(kind, shape, key_of(*key)) if self._values[kind] else None

    def by_key(self, kind: Kind, shape: type[T], key: int) -> T | None:
        value = self._values[kind].get(key)
        return None if value is None else _decoder(shape).decode(value)  # type: ignore[arg-type]
