"""Who makes a change, and which version of the thing they had in front of them."""

from collections.abc import Callable
from typing import NamedTuple

from hamsift.store.database import Database
from hamsift.system.errors import UserError


class Version(NamedTuple):
    """A version is the state in which the last change left a label or a list's entry."""

    number: int = 0
    state: str = ""
    """The state is the label or the entry's action. It is empty if there is none."""
    by: str | None = None
    """Releases before 2.0 did not record who took something away."""
    at: float | None = None


VersionReader = Callable[[Database], Version]


class ChangedError(UserError):
    """The thing is no longer as it was shown, so nothing was done."""

    def __init__(self, found: Version) -> None:
        super().__init__("it has changed since it was shown")
        self.found = found


class Act(NamedTuple):
    by: str
    """This is a token's name. Where there is none, it is the way in, in brackets."""
    seen: int = 0
    read_version: VersionReader | None = None
    """If this is given, the act goes ahead only while the version is the one that was seen."""

    def check(self, db: Database) -> None:
        if self.read_version and (found := self.read_version(db)).number != self.seen:
            raise ChangedError(found)


BY_COMMAND = Act("(command)")
BY_ITSELF = Act("(hamsift)")
