"""Runs `hamsift setup` in this process."""

from hamsift.settings import load_settings
from tests.support.commands import run_command


def settings_of(values):
    environment = {f"HAMSIFT_{key.replace('.', '__')}": str(v) for key, v in values.items()}
    return load_settings("/dev/null", environment)


def set_up(folder, settings, *arguments):
    result = run_command(settings_of(settings), "setup", *arguments, "--output", folder)
    assert result.status == 0, result.err
    return folder
