"""Failures that a person can mend, shown as one line and never as a traceback."""


class UserError(Exception):
    exit_status = 1


class SettingsError(UserError):
    # EX_CONFIG, so that a service manager knows a restart will not help.
    exit_status = 78
