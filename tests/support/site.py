"""A private hamsift installation: its settings, commands and daemon."""

import contextlib
import json
import os
import signal
import smtplib
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from hamsift.core.report import Rank, Reference, Report, Source
from hamsift.features import new_learner
from hamsift.settings import load_settings
from hamsift.store import open_database
from tests.support.forked import TIMEOUT_SECONDS, ForkedDaemon, run_forked
from tests.support.mail import write_mailbox
from tests.support.ports import free_port
from tests.support.waiting import wait_for

HAMSIFT = str(Path(sys.executable).with_name("hamsift"))

# Whatever proxy the environment names, requests stay on loopback.
_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def http(port, path, body=None, headers=None, method=None):
    url = f"http://127.0.0.1:{port}{path}"
    request = urllib.request.Request(url, body, headers or {}, method=method)
    try:
        with _opener.open(request, timeout=30) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


def _can_fork(command, env):
    """Any variable but our own may be one that only a new interpreter reads."""
    return command == (HAMSIFT,) and all(name.startswith("HAMSIFT_") for name in env or {})


class Site:
    def __init__(self, folder, *, forks_daemon=False):
        """A forked daemon starts sooner, but its memory and CPU time are not a real one's."""
        self._forks_daemon = forks_daemon
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.data = folder / "data"
        self.config = folder / "hamsift.toml"
        self.log_file = folder / "log"
        self.process = None
        self.ports = {}
        self.settings = {"data_dir": str(self.data), "quality.settle_hours": 0}
        # Most tests need all spam caught at once, and a budget's threshold starts high.
        self.settings["thresholds.spam"] = 0.98
        self.listen("smtp", "feedback", "http")

    def listen(self, *sections):
        self.ports |= {section: free_port() for section in sections}
        return self.set({f"{s}.listen": f"127.0.0.1:{self.ports[s]}" for s in sections})

    def set(self, settings):
        """A value of None takes the setting out."""
        self.settings = {k: v for k, v in (self.settings | settings).items() if v is not None}
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in self.settings.items())
        self.config.write_text("".join(lines))
        return self

    def relay_to(self, port):
        return self.set({"smtp.next_hop": f"127.0.0.1:{port}"})

    def environment(self, extra=None):
        clean = {k: v for k, v in os.environ.items() if not k.startswith("HAMSIFT_")}
        return (
            clean | {"HAMSIFT_CONFIG": str(self.config), "TMPDIR": str(self.folder)} | (extra or {})
        )

    def run(self, *arguments, status=0, stdin=None, env=None, command=(HAMSIFT,)):
        arguments, environment = list(map(str, arguments)), self.environment(env)
        if _can_fork(command, env) and "serve" not in arguments:
            result = run_forked(arguments, stdin, environment)
        else:
            result = subprocess.run(
                [*command, *arguments],
                input=stdin,
                capture_output=True,
                text=True,
                env=environment,
                timeout=TIMEOUT_SECONDS,
            )
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stderr + result.stdout
        return result

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def train(self, labels=("spam", "ham"), count=30):
        arguments = []
        for label in labels:
            arguments += ["--label", label, write_mailbox(self.folder / label, label, range(count))]
        self.run("train", *arguments)
        return self

    def digest(self):
        """Of the counts, having checked that they equal a rebuild."""
        return self.run("check", "--counts").stdout.split()[-1]

    def sql(self, query):
        with contextlib.closing(open_database(load_settings(str(self.config), {}))) as db:
            return db.run(query)

    def ledger_bytes(self):
        return (self.data / "ledger.sqlite3").stat().st_size

    def live_digest(self):
        return self.api("/v1/counts", token="admin")[1]["digest"]

    def through_each_worker(self, action):
        """The others are paused, so the one left must accept the connection."""
        results, pids = [], self.worker_pids()
        for active in pids:
            with contextlib.ExitStack() as resume:
                for pid in set(pids) - {active}:
                    os.kill(pid, signal.SIGSTOP)
                    resume.callback(os.kill, pid, signal.SIGCONT)
                results.append(action())
        return results

    def start(self, command=(HAMSIFT,), env=None):
        already = len(self.events("ready"))
        with self.log_file.open("ab") as log:
            environment = self.environment(env)
            if self._forks_daemon and _can_fork(command, env):
                self.process = ForkedDaemon(environment, self.log_file)
            else:
                self.process = subprocess.Popen(
                    [*command, "serve"], stderr=log, env=environment, start_new_session=True
                )

        def is_ready():
            assert self.process.poll() is None, self.log_file.read_text()
            return len(self.events("ready")) >= already + self.settings.get("workers", 1)

        wait_for(is_ready, "the daemon to start", 60)
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log_file.read_text()

    def kill(self):
        if self.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def worker_pids(self):
        return list({event["worker"]: event["pid"] for event in self.events("ready")}.values())

    def events(self, name):
        text = self.log_file.read_text() if self.log_file.exists() else ""
        lines = (line for line in text.splitlines(True) if f'"event": "{name}"' in line)
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def smtp(self, section="smtp"):
        client = smtplib.SMTP("127.0.0.1", self.ports[section], "client.test", timeout=60)
        client.ehlo()
        return client

    def send(self, raw, to="user@site.test", sender="sender@far.test", section="smtp"):
        """The first reply that is not a success, or the reply to the message."""
        with contextlib.closing(self.smtp(section)) as client:
            reply = client.mail(sender)
            for recipient in [to] if isinstance(to, str) else to:
                reply = client.rcpt(recipient) if reply[0] == 250 else reply
            try:
                code, text = client.data(raw) if reply[0] == 250 else reply
            except smtplib.SMTPDataError as error:
                code, text = error.smtp_code, error.smtp_error
            return code, text.decode()

    def connect(self, section):
        return socket.create_connection(("127.0.0.1", self.ports[section]), timeout=30)

    def get(self, path, headers=None):
        return http(self.ports["http"], path, headers=headers)

    def api(self, path, body=None, content_type=None, token="client", method=None):
        headers = {"Authorization": f"Bearer {(self.data / f'{token}.token').read_text().strip()}"}
        if isinstance(body, dict):
            body, content_type = json.dumps(body).encode(), "application/json"
        if content_type:
            headers["Content-Type"] = content_type
        status, answer = http(self.ports["http"], path, body, headers, method)
        return status, json.loads(answer)

    def answer_review(self, verdict_id, label):
        """As the review page would."""
        assert self.api(f"/v1/verdicts/{verdict_id}", token="admin")[0] == 200
        settings = load_settings(str(self.config), {})
        with contextlib.closing(open_database(settings)) as db:
            review = Report(label, Source.REVIEW, Reference(verdict_id), rank=Rank.REVIEWER)
            new_learner(settings, db).learn([review])

    def samples(self):
        status, page = self.get("/metrics")
        assert status == 200
        families = text_string_to_metric_families(page.decode())
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        wanted = (f"hamsift_{name}", labels.items())
        values = [
            s.value for s in self.samples() if s.name == wanted[0] and wanted[1] <= s.labels.items()
        ]
        assert values, f"no series {name} {labels}"
        return sum(values)
