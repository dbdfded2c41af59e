"""Each probe tries one thing that the daemon depends on, and says what it found or raises."""

import asyncio
import contextlib
import os
import stat
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp

from hamsift.inlets.amqp.declaring import exists
from hamsift.inlets.amqp.dropping import declaration_of, why_it_drops
from hamsift.inlets.amqp.link import BrokerLink
from hamsift.outlets.connection import Connection
from hamsift.settings import Address, Settings
from hamsift.system.errors import UserError

ANSWER_SECONDS = 10


async def next_hop(address: Address, hostname: str, seconds: float, *, lmtp: bool) -> str:
    """Greets a next hop and goes no further, so no mail is begun."""
    protocol, verb = ("LMTP", "LHLO") if lmtp else ("SMTP", "EHLO")
    loop, factory = asyncio.get_running_loop(), partial(Connection, seconds)
    if address.path:
        _, connection = await loop.create_unix_connection(factory, address.path)
    else:
        _, connection = await loop.create_connection(factory, address.host, address.port)
    try:
        banner = await connection.reply()
        if not banner.ok:
            raise UserError(f"it turned us away with {banner.code} {banner.text[:200]}")
        if banner.text.endswith(("SMTP hamsift", "LMTP hamsift")):
            raise UserError("it is hamsift itself, so mail would go round in a loop")
        reply = await connection.ask(f"{verb} {hostname}")
        if reply.code >= 500 and not lmtp:
            reply = await connection.ask(f"HELO {hostname}")
        if not reply.ok:
            raise UserError(f"it refused {verb} with {reply.code}, so it may not speak {protocol}")
        with contextlib.suppress(OSError):
            await connection.ask("QUIT")
        return f"it speaks {protocol}"
    finally:
        connection.abort()


async def broker(settings: Settings) -> str:
    """Logs in to the broker and looks for the queues, but never makes them."""
    link, exchange = BrokerLink(settings.amqp.url, "check"), settings.amqp.exchange
    missing, unknown, dropping = [], [], []
    try:
        await link.connect()
        for queue in dict.fromkeys(settings.queues.values()):
            if not await exists(link, "queue", queue):
                missing.append(f"queue {queue}")
            elif not (declared := await declaration_of(link, queue)):
                unknown.append(queue)
            elif why := why_it_drops(declared, link.broker_version):
                dropping.append(f"queue {queue} can drop messages, since {why}")
        if exchange and not await exists(link, "exchange", exchange):
            missing.append(f"exchange {exchange}")
    except Exception as error:
        cause = str(error) or type(error).__name__
        if "Connection.OpenOk" in cause:  # aiormq drops the broker's own words.
            cause = "the broker has no such virtual host, or this user may not use it"
        password = urlsplit(settings.amqp.url).password
        raise UserError(cause.replace(f":{password}@", ":***@")) from None
    finally:
        await link.close()
    if missing and not settings.amqp.declare:
        raise UserError(f"amqp.declare is off, and there is no {', '.join(missing)}")
    if dropping:
        remedy = "Let such a queue empty, then delete it, so that it can be declared afresh"
        raise UserError(f"{'; '.join(dropping)}. {remedy}")
    return (
        "it took the login"
        + f"; the daemon will make {', '.join(missing)}" * bool(missing)
        + f"; it does not tell whether {', '.join(unknown)} can drop messages" * bool(unknown)
        + "; policies cannot be seen from here, so look at "
        "`rabbitmqctl list_queues name effective_policy_definition`"
    )


def spool_reader(spool: Path) -> str:
    status = spool.stat()
    if not (spool.is_dir() and os.access(spool, os.R_OK | os.W_OK | os.X_OK)):
        raise UserError("it cannot list and remove reports")
    if user := os.geteuid():
        if status.st_mode & stat.S_ISVTX and status.st_uid != user:
            raise UserError("it does not own the folder, so it cannot remove reports")
        if not (status.st_mode & stat.S_ISGID and status.st_gid in (os.getegid(), *os.getgroups())):
            raise UserError("new reports do not get its group, so it cannot read them")
    return "it can read and remove reports"


def spool_writer(spool: Path) -> str:
    # Syncing the folder takes the right to read it.
    if not os.access(spool, os.R_OK | os.W_OK | os.X_OK):
        raise UserError("IMAP sessions cannot leave reports")
    return "IMAP sessions can leave reports"


def spool_outsider(spool: Path) -> str:
    if os.access(spool, os.W_OK | os.X_OK):
        raise UserError("any local user can leave trusted reports")
    return "other users cannot leave reports"


def held_digest(settings: Settings) -> str | None:
    """Asks the daemon on this `data_dir` for the digest of its counts. None means no answer."""
    if not settings.http.listen:
        return None
    try:
        token = (Path(settings.data_dir) / "admin.token").read_text("utf-8-sig").strip()
        return asyncio.run(_ask_for_digest(Address.parse(settings.http.listen), token))
    except (OSError, ValueError, KeyError, aiohttp.ClientError):
        return None


async def _ask_for_digest(address: Address, token: str) -> str:
    async with aiohttp.ClientSession(
        connector=aiohttp.UnixConnector(address.path) if address.path else None,
        headers={"Authorization": f"Bearer {token}"},
        timeout=aiohttp.ClientTimeout(ANSWER_SECONDS),
        raise_for_status=True,
    ) as session:
        url = f"http://{'localhost' if address.path else address}/v1/counts"
        async with session.get(url, allow_redirects=False) as response:
            return str((await response.json())["digest"])
