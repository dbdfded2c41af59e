"""A private Prometheus, on the settings and alerts that we ship."""

import contextlib
import json
import shutil
import subprocess
from urllib.parse import urlencode

import yaml

from tests.peers.programs import DEPLOY, require
from tests.support.ports import free_port, is_listening
from tests.support.site import http
from tests.support.waiting import wait_for


class Prometheus:
    def __init__(self, port):
        self.port = port

    def api(self, path, **query):
        status, answer = http(self.port, f"/api/v1/{path}?{urlencode(query)}")
        assert status == 200, (query, answer)
        return json.loads(answer)["data"]

    def query(self, expression, **options):
        """The value of each series, by its labels."""
        result = self.api("query", query=expression, **options)["result"]
        return {tuple(each["metric"].items()): float(each["value"][1]) for each in result}


@contextlib.contextmanager
def prometheus(folder, jobs):
    """`jobs` gives the ports that each job scrapes."""
    program, port = require("prometheus"), free_port()
    settings = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    settings["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    (shipped,) = settings["scrape_configs"]
    settings["scrape_configs"] = [
        shipped
        | {"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{p}" for p in ports]}]}
        for job, ports in jobs.items()
    ]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    shutil.copy(DEPLOY / "prometheus/alerts.yml", folder)
    command = [
        program,
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/series",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    with (folder / "log").open("wb") as log, subprocess.Popen(command, stderr=log) as process:

        def is_ready():
            assert process.poll() is None, (folder / "log").read_text()
            return is_listening(port) and http(port, "/-/ready")[0] == 200

        try:
            wait_for(is_ready, "Prometheus to start")
            yield Prometheus(port)
        finally:
            process.kill()
