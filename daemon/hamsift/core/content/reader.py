"""Reads what strangers wrote, in helper processes that bound what it may cost."""

from collections.abc import Callable
from typing import TypeVar

from hamsift.core.content import reading
from hamsift.core.message import Content
from hamsift.settings import Settings
from hamsift.system.errors import UnreadableError
from hamsift.system.helpers import Helpers
from hamsift_filters.message import Excerpt

T = TypeVar("T")


class Reader:
    def __init__(self, settings: Settings, on_overrun: Callable[[str], None]) -> None:
        self._helpers = Helpers(settings)
        self._on_overrun = on_overrun
        reading.prepare()

    async def excerpt(self, content: Content) -> Excerpt:
        """A mail that overruns is read plainly. If that overruns too, UnreadableError is raised."""
        size, run = reading.size_of(content), self._helpers.run
        (read, seconds), *fallback = reading.attempts_at(content)
        try:
            return await run(read, content, size=size, seconds=seconds)
        except UnreadableError as error:
            self._on_overrun(str(error))
            if not fallback:
                raise
        ((read, seconds),) = fallback
        return await run(read, content, size=size, seconds=seconds)

    async def parse(self, function: Callable[..., T], *arguments: object, size: int) -> T:
        """Call the function with the arguments and settings. An overrun raises UnreadableError."""
        try:
            return await self._helpers.run(function, *arguments, size=size)
        except UnreadableError as error:
            self._on_overrun(str(error))
            raise

    async def close(self) -> None:
        await self._helpers.close()
