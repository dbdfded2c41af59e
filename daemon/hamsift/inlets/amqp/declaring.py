"""Makes the queues and the exchange, if missing. One that exists is used as it is."""

from typing import Any

from aiormq.exceptions import ChannelNotFoundEntity

from hamsift.inlets.amqp.link import Link
from hamsift.settings.schema import Amqp

# RabbitMQ 4 would otherwise drop a message that came back 20 times. Its -1 for "no limit" is no
# use, since RabbitMQ 3 takes that as a limit.
QUORUM: dict[str, Any] = {"x-queue-type": "quorum", "x-delivery-limit": 2**31 - 1}


async def ensure_queue(link: Link, queue: str, amqp: Amqp) -> None:
    channel = await link.channel()
    try:
        await channel.queue_declare(queue, passive=True)
    except ChannelNotFoundEntity:
        if not amqp.declare:
            raise ConnectionError(f"there is no queue {queue}, and amqp.declare is off") from None
        channel = await link.channel()
        arguments = QUORUM if amqp.queue_type == "quorum" else None
        await channel.queue_declare(queue, durable=True, arguments=arguments)
    await channel.close()


async def ensure_exchange(link: Link, amqp: Amqp) -> None:
    channel, name = await link.channel(), amqp.exchange
    try:
        await channel.exchange_declare(name, passive=True)
    except ChannelNotFoundEntity:
        if not amqp.declare:
            raise ConnectionError(f"there is no exchange {name}, and amqp.declare is off") from None
        channel = await link.channel()
        await channel.exchange_declare(name, exchange_type="topic", durable=True)
    await channel.close()
