"""Decides whether a report by mail really comes from the reporter whom it names.

Any account on the machine can connect to a loopback port, or give `sendmail` any sender. So the
name counts only if every account that handled the mail is one that the site trusts.
"""

import asyncio
import contextlib
import os
import pwd
from collections.abc import Iterable

from hamsift.settings import Settings
from hamsift.system import log
from hamsift.system.local_accounts import user_behind

EVERYONE = "*"


async def is_vouched_for(
    settings: Settings, transport: asyncio.BaseTransport, submitters: Iterable[int]
) -> bool:
    """The submitters are the ids of the accounts that gave the mail to `sendmail`."""
    trusted = settings.feedback.trusted_accounts
    if EVERYONE in trusted:
        return True
    for user in (await user_behind(transport), *submitters):
        if user is None or user in (0, os.geteuid()):
            continue
        if str(user) not in trusted and _name(user) not in trusted:
            log.warning("account_not_trusted", account=_name(user))
            return False
    return True


def _name(user: int) -> str:
    with contextlib.suppress(KeyError, OverflowError):
        return pwd.getpwuid(user).pw_name
    return str(user) if user >= 0 else "(unknown)"
