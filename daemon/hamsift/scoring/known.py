"""One process's copy of the ledger's facts, so that no rule waits for the ledger."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import TypeVar

import msgspec

from hamsift.domain.facts import FROM_OUTGOING_MAIL, CampaignLabel, Kind, Listing, key_of
from hamsift.scoring.compact import NOTHING, CompactMap
from hamsift.scoring.labelled import LabelledCampaigns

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
        self.listed: Counter[str] = Counter()
        """The patterns that any scope lists. Most mail matches none, and needs no other look."""
        self.campaigns: LabelledCampaigns | None = None

    def update(self, kind: Kind, changes: Iterable[tuple[int, int, bytes | None]]) -> None:
        """Each has a serial number, a key, and a value or None."""
        if kind in self._keys:
            self._keys[kind].update(
                (key, NOTHING if value is None else 0) for _, key, value in changes
            )
            return
        values = self._values[kind]
        for _, key, value in changes:
            earlier = values.pop(key, None)
            if value is not None:
                values[key] = value
            if kind is Kind.LISTING:
                self._count_listing(earlier, -1)
                self._count_listing(value, 1)
        if kind is Kind.CAMPAIGN:
            labels = [_decoder(CampaignLabel).decode(value) for value in values.values()]
            self.campaigns = LabelledCampaigns(labels) if labels else None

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

    def _count_listing(self, value: bytes | None, amount: int) -> None:
        if value is not None:
            pattern = _decoder(Listing).decode(value).sender
            self.listed[pattern] += amount
            if not self.listed[pattern]:
                del self.listed[pattern]
