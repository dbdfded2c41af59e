"""The fault run's clients. Like a mail server, each sends again until it is acknowledged."""

import contextlib
import itertools
import re
import smtplib
import time
from collections import Counter, defaultdict

import pika
from pika.adapters.utils.connection_workflow import AMQPConnectorException

from tests.support.flawed import DEADLY
from tests.support.mail import forward, header, mail, untagged

REPORT_EVERY = 10
PATIENCE_SECONDS = 180
SORTED = ("ham", "unsure", "spam")
# These kill the worker that reads them. One goes by SMTP and one by queue, and neither is reported.
POISONED = (4, 6)
BROKER_ERRORS = (pika.exceptions.AMQPError, AMQPConnectorException, OSError)


def label_of(number):
    return "ham" if number % 3 else "spam"


def message(number):
    return mail(label_of(number), number, body=DEADLY if number in POISONED else None)


def is_reported(number):
    return number // 4 % REPORT_EVERY == 0


def number_of(message_id):
    return int(re.search(r"\.(\d+)@", message_id)[1])


class Traffic:
    def __init__(self, nodes, broker):
        self._broker = broker
        self._nodes = nodes
        self.retries = Counter()
        self.arrived = defaultdict(list)
        """The verdict id of each copy of each message."""
        self.damaged = set()
        self.reported = set()

    def send_mail(self, numbers, pause):
        for number in numbers:
            self._smtp(number, message(number), "user@site.test", "smtp")
            time.sleep(pause)

    def publish(self, numbers, pause):
        for start in range(0, len(numbers), 20):
            batch = {str(number): message(number) for number in numbers[start : start + 20]}
            for _ in self._attempts("publish"):
                with self._channel() as client:
                    client.publish_safely("messages", batch)
                    break
            time.sleep(pause * len(batch))

    def read_next_hop(self, file, finished):
        """Report some of what the next hop got, at the node that did not judge it."""
        while not finished():
            start, size = file.tell(), file.read(4)
            raw = file.read(int.from_bytes(size))
            if len(size) < 4 or len(raw) < int.from_bytes(size):
                file.seek(start)
                time.sleep(0.05)
                continue
            number = self._note(untagged(raw), header(raw, "X-Hamsift-Id"))
            if self._to_report(number):
                to = f"{label_of(number)}@localhost"
                self._smtp(number + 1, forward(to, raw), to, "feedback")
                self.reported.add(number)

    def read_queues(self, finished):
        def take(channel, delivery, properties, body):
            verdict_id = properties.headers["x-hamsift-id"]
            if self._to_report(number := self._note(body, verdict_id)):
                headers = {"id": verdict_id, "label": label_of(number)}
                properties = pika.BasicProperties(
                    "message/rfc822", headers=headers, delivery_mode=2, message_id=str(number)
                )
                channel.basic_publish("", "hamsift.feedback", body, properties)
                self.reported.add(number)
            channel.basic_ack(delivery.delivery_tag)

        while not finished():
            with self._channel() as client:
                client.channel.confirm_delivery()
                for name in SORTED:
                    client.channel.basic_consume(f"hamsift.{name}", take)
                while not finished():
                    client.connection.process_data_events(0.1)

    def _note(self, raw, verdict_id):
        number = number_of(header(raw, "Message-ID"))
        self.arrived[number].append(verdict_id)
        if raw != message(number):
            self.damaged.add(number)
        return number

    def _to_report(self, number):
        return is_reported(number) and number not in self.reported

    def _smtp(self, first_node, raw, to, section):
        for attempt in self._attempts(section):
            with contextlib.suppress(OSError, smtplib.SMTPException):
                code, text = self._nodes[(first_node + attempt) % 2].send(raw, to, section=section)
                assert code < 500, text
                if code == 250:
                    return

    def _attempts(self, kind):
        deadline = time.monotonic() + PATIENCE_SECONDS
        for attempt in itertools.count():
            yield attempt
            assert time.monotonic() < deadline, f"{kind} was never acknowledged"
            self.retries[kind] += 1
            time.sleep(0.2 * (attempt % 2))

    @contextlib.contextmanager
    def _channel(self):
        """A client, once the broker is up. Losing the broker ends the block quietly."""
        client = None
        while not client:
            with contextlib.suppress(*BROKER_ERRORS):
                client = self._broker.client()
            time.sleep(0 if client else 0.2)
        with contextlib.suppress(*BROKER_ERRORS), client.connection:
            yield client
