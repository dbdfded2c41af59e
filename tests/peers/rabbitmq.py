"""A private RabbitMQ, and a client for it that shares no code with the daemon's."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pika
import trustme

from tests.peers.programs import open_folder, require
from tests.support.ports import free_port, is_listening
from tests.support.waiting import wait_for

# RABBITMQ_PREFIX names another installation, such as a conda environment with RabbitMQ 4.
PREFIX = Path(os.environ.get("RABBITMQ_PREFIX") or "/usr")
# The commands in PREFIX/bin are wrappers that switch user and folder.
FOLDERS = [PREFIX / "lib/rabbitmq/bin", PREFIX / "lib/rabbitmq/sbin"]
PASSWORD = "s3cret-word"

CONFIG = """
listeners.tcp.1 = 127.0.0.1:{port}
listeners.ssl.1 = 127.0.0.1:{tls_port}
ssl_options.certfile = {home}/server.pem
ssl_options.keyfile = {home}/server.pem
default_user = tester
default_pass = {password}
"""
ERLANG = "+S 1:1 +sbwt none -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"
# Lets the writer of the quorum queues' log run only four times a second.
BRAKE = """
register(brake, spawn(fun Brake() ->
    sys:suspend(ra_log_wal, infinity), timer:sleep(250), sys:resume(ra_log_wal, infinity),
    receive release -> ok after 1 -> Brake() end
end)).
"""


class Broker:
    def __init__(self, home):
        self.home = home
        self.port, self.tls_port, self.epmd_port = free_port(), free_port(), free_port()
        self.url = f"amqp://tester:{PASSWORD}@127.0.0.1:{self.port}/"
        self.tls_url = f"amqps://tester:{PASSWORD}@127.0.0.1:{self.tls_port}/"
        self.process = None
        authority = trustme.CA()
        authority.cert_pem.write_to_path(home / "ca.pem")
        certificate = authority.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(home / "server.pem")
        (home / "rabbitmq.conf").write_text(CONFIG.format(password=PASSWORD, **vars(self)))
        (home / "plugins").write_text("[].")
        (home / "env").touch()
        settings = {
            "NODENAME": "test@localhost",
            "DIST_PORT": free_port(),
            "CONF_ENV_FILE": home / "env",
            "CONFIG_FILE": home / "rabbitmq.conf",
            "ENABLED_PLUGINS_FILE": home / "plugins",
            "MNESIA_BASE": home / "db",
            "LOG_BASE": home / "log",
            "SERVER_ADDITIONAL_ERL_ARGS": ERLANG,
        }
        self.env = {f"RABBITMQ_{name}": str(value) for name, value in settings.items()}
        self.env |= {"HOME": str(home), "ERL_EPMD_PORT": str(self.epmd_port), "LANG": "C.UTF-8"}
        self.env["PATH"] = os.pathsep.join([str(PREFIX / "bin"), os.environ["PATH"]])

    def start(self):
        self.process = subprocess.Popen(
            [require("rabbitmq-server", folders=FOLDERS)],
            env=self.env,
            cwd=self.home,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        wait_for(lambda: is_listening(self.port) and is_listening(self.tls_port), "RabbitMQ", 120)

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        wait_for(lambda: not is_listening(self.port))

    @contextlib.contextmanager
    def frozen(self):
        os.killpg(self.process.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.killpg(self.process.pid, signal.SIGCONT)

    @contextlib.contextmanager
    def slow_quorum_queues(self):
        self.control("eval", BRAKE)
        try:
            yield
        finally:
            self.control("eval", "brake ! release.")

    def control(self, *arguments):
        command = [require("rabbitmqctl", folders=FOLDERS), *arguments]
        subprocess.run(command, env=self.env, cwd=self.home, check=True, capture_output=True)

    def client(self, prefix="hamsift."):
        return Client(self.url, prefix)


class Client:
    def __init__(self, url, prefix):
        self.url, self.prefix = url, prefix
        self.connection = pika.BlockingConnection(pika.URLParameters(f"{url}?heartbeat=0"))
        self.channel = self.connection.channel()

    @property
    def broker_version(self):
        return self.connection._impl.server_properties["version"]

    def declare(self, queue, arguments):
        self.channel.queue_declare(self.prefix + queue, durable=True, arguments=arguments)

    def publish(self, queue, body, content_type=None, **properties):
        properties = pika.BasicProperties(content_type, **{"delivery_mode": 2, **properties})
        self.channel.basic_publish("", self.prefix + queue, body, properties)

    def publish_safely(self, queue, bodies_by_id, content_type=None):
        """All are on the broker's disk when it returns."""
        confirmed = Client(self.url, self.prefix)
        confirmed.channel.tx_select()
        for message_id, body in bodies_by_id.items():
            confirmed.publish(queue, body, content_type, message_id=message_id)
        confirmed.channel.tx_commit()
        confirmed.connection.close()

    def poll(self, queue):
        delivery, properties, body = self.channel.basic_get(self.prefix + queue, auto_ack=True)
        return delivery and (properties, body)

    def take(self, queue):
        return wait_for(lambda: self.poll(queue), f"a message in {queue}")

    def hand_back(self, queue, times):
        """Take the first message and go away without an answer, as a timed-out consumer does."""
        for _ in range(times):
            with self.connection.channel() as channel:
                wait_for(lambda: channel.basic_get(self.prefix + queue)[0], "it to come back")

    def take_all(self, *queues):
        return [item for queue in queues for item in iter(lambda q=queue: self.poll(q), None)]

    def depth(self, *queues):
        declared = (self.channel.queue_declare(self.prefix + name, passive=True) for name in queues)
        return sum(answer.method.message_count for answer in declared)


@contextlib.contextmanager
def running_broker():
    require("rabbitmq-server", folders=FOLDERS)
    assert any(map(Path.exists, FOLDERS)) or Path("/usr") == PREFIX, f"no RabbitMQ in {PREFIX}"
    epmd_path = require("epmd", folders=[PREFIX / "bin"])
    with open_folder() as home:
        broker = Broker(home)
        command = [epmd_path, "-address", "127.0.0.1", "-port", str(broker.epmd_port)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as epmd:
            try:
                broker.start()
                yield broker
            finally:
                broker.kill()
                epmd.kill()
