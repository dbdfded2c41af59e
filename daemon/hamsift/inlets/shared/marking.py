"""What is to be done to a mail, the same on every inlet that carries mail."""

import msgspec

from hamsift import tagging
from hamsift.engine.service import Engine, Fate
from hamsift.engine.verdict import Verdict
from hamsift.metrics.counters import Inlet
from hamsift.tagging import Header, Raw
from hamsift_filters.message import header_values


class Marking(msgspec.Struct, frozen=True):
    engine: Engine
    verdict: Verdict
    rival_flagged: bool | None
    """In shadow mode, whether the filter in use called it spam. Otherwise None."""

    @property
    def shadowed(self) -> bool:
        return self.rival_flagged is not None

    @property
    def junk(self) -> bool:
        return self.verdict.junk and not self.shadowed

    @property
    def rejected(self) -> bool:
        return self.junk and self.engine.judge.rejects(self.verdict)

    @property
    def ours(self) -> tuple[str, ...]:
        """The names that incoming headers may not keep."""
        return (tagging.ID_HEADER,) if self.shadowed else tagging.OUR_HEADERS

    def headers(self, score: str = "") -> list[Header]:
        every = tagging.headers_for(self.verdict, score or f"{self.verdict.score:.2f}")
        return [header for header in every if header[0] in self.ours]

    def record(self, inlet: Inlet, fate: Fate, **details: object) -> None:
        self.engine.record(self.verdict, inlet, fate, None, **details)
        if self.shadowed and fate is not Fate.DEFERRED:
            sides = ("spam" if junk else "ham" for junk in (self.verdict.junk, self.rival_flagged))
            self.engine.counters.shadow_messages.labels(*sides).inc()


async def mark(engine: Engine, raw: Raw) -> Marking:
    flagged = None
    if engine.settings.shadow:
        flags = header_values(raw, tagging.FLAG_HEADER.lower())
        flagged = any(flag.strip().upper().startswith("YES") for flag in flags)
    return Marking(engine, await engine.judge_mail(raw), flagged)
