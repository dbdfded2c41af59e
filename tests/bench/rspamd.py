"""Rspamd with its Bayes classifier alone: no modules and no rules, so no look-ups."""

import contextlib
import http.client
import json
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.bench.meter import cpu_seconds
from tests.support.ports import free_port, is_listening
from tests.support.waiting import wait_for

# Compiling its patterns takes a minute, so they are kept between runs.
PATTERN_CACHE = Path(tempfile.gettempdir()) / "hamsift-bench-hyperscan"


def configuration(home, scanner, controller):
    """JSON is valid UCL. The tokenizer's options have their stock values."""
    classifier = {
        "tokenizer": {"name": "osb"},
        "backend": "redis",
        "servers": f"{home}/redis.sock",
        "timeout": 30,
        "new_schema": True,
        "min_tokens": 11,
        "min_learns": 1,
        "statfile": {"BAYES_HAM": {"spam": False}, "BAYES_SPAM": {"spam": True}},
    }
    return {
        "options": {
            "filters": "",
            "dns": {"nameserver": ["127.0.0.1"]},
            "tempdir": str(home),
            "pidfile": f"{home}/pid",
            "hs_cache_dir": str(PATTERN_CACHE),
            "url_tld": "${SHAREDIR}/effective_tld_names.dat",
            "classify_headers": ["User-Agent", "X-Mailer", "Content-Type", "X-MimeOLE"],
            "words_decay": 600,
            "allow_raw_input": True,
            "task_timeout": 60,
        },
        "logging": {"type": "file", "filename": f"{home}/log", "level": "error"},
        "actions": {"reject": 15},
        "group": {
            "statistics": {"symbols": {"BAYES_SPAM": {"weight": 5}, "BAYES_HAM": {"weight": -3}}}
        },
        "classifier": {"bayes": classifier},
        "worker": {
            "normal": {"bind_socket": f"127.0.0.1:{scanner}", "count": 1, "mime": True},
            "controller": {"bind_socket": f"127.0.0.1:{controller}", "secure_ip": "127.0.0.1"},
        },
    }


class Rspamd:
    def __init__(self):
        self.scanner, self.controller = free_port(), free_port()
        self.processes = []

    def learn(self, lessons):
        for label, path in lessons:
            _post(self.controller, f"/learn{label}", path)

    def scan(self, paths):
        """CPU seconds, Redis's included."""
        before = self._cpu()
        replies = [json.loads(_post(self.scanner, "/checkv2", path)) for path in paths]
        assert any("BAYES" in symbol for reply in replies for symbol in reply.get("symbols", ()))
        return self._cpu() - before

    def _cpu(self):
        return sum(cpu_seconds(process.pid) for process in self.processes)


def _post(port, route, path):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", route, path.read_bytes())
        return connection.getresponse().read()


@contextlib.contextmanager
def running_rspamd(home):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "needs a private network"
    rspamd = Rspamd()
    for folder in (home, PATTERN_CACHE):
        folder.mkdir(exist_ok=True)
    (home / "conf").write_text(json.dumps(configuration(home, rspamd.scanner, rspamd.controller)))
    folders = [f"--var={name}DIR={home}" for name in ("CONF", "LOCAL_CONF", "DB", "RUN", "LOG")]
    commands = [
        ["redis-server", "--port", "0", "--unixsocket", home / "redis.sock", "--save", ""],
        ["rspamd", "-f", "--insecure", "-u", "root", "-g", "root", "-c", home / "conf", *folders],
    ]
    log = (home / "output").open("w")
    try:
        for command in commands:
            rspamd.processes.append(subprocess.Popen(command, cwd=home, stdout=log, stderr=log))
        wait_for(lambda: all(map(is_listening, (rspamd.scanner, rspamd.controller))), "Rspamd", 300)
        yield rspamd
    finally:
        log.close()
        for process in reversed(rspamd.processes):
            process.terminate()
            process.wait()
