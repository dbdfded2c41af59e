"""What SIGHUP changes in a running daemon: the thresholds, and the certificate for STARTTLS."""

import ssl
from collections.abc import Callable

from hamsift.settings import Settings
from hamsift.system import log
from hamsift.system.errors import SettingsError, UserError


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


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    certificate, key = settings.smtp.tls_certificate, settings.smtp.tls_key
    if not certificate:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # With no password given, OpenSSL would prompt for one.
        context.load_cert_chain(certificate, key or None, password="")
    except OSError as error:
        raise SettingsError(
            f"setting smtp.tls_certificate: cannot load {certificate} with the key in "
            f"{key or certificate}: {error.strerror}"
        ) from None
    return context
