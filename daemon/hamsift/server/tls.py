"""The certificate for STARTTLS."""

import ssl

from hamsift.errors import SettingsError
from hamsift.settings import Settings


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
