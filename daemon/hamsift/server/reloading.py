"""The settings that SIGHUP changes in a running daemon."""

from collections.abc import Callable

from hamsift import log
from hamsift.errors import UserError
from hamsift.server.tls import tls_context
from hamsift.settings import Settings


class Reloadable:
    def __init__(self, settings: Settings, reread: Callable[[], Settings]) -> None:
        self._reread = reread
        self.latest = settings
        self.tls = tls_context(settings)

    def reload(self) -> bool:
        """Take in all of the new settings, or if they are bad, none."""
        try:
            settings = self._reread()
            self.tls, self.latest = tls_context(settings), settings
        except UserError as error:
            log.warning("reload_failed", cause=str(error), effect="the old settings stay")
            return False
        return True
