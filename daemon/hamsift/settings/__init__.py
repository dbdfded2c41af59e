"""Settings: a TOML file, overridden by the environment."""

from hamsift.settings.address import Address
from hamsift.settings.loader import load_settings
from hamsift.settings.schema import Settings

__all__ = ["Address", "Settings", "load_settings"]
