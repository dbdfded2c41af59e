"""A private nginx with the shipped settings, and a certificate made for the occasion."""

import contextlib
import socket
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.peers.programs import deployed, open_folder, require
from tests.support.ports import free_port
from tests.support.waiting import wait_for


class Proxy(NamedTuple):
    origin: str
    plain_origin: str
    access_log: Path


@contextlib.contextmanager
def running_nginx(node_ports):
    program, port, plain_port = require("nginx"), free_port(), free_port()
    with open_folder() as home:
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
        command = [require("openssl"), *request.split(), "-keyout", "key", "-out", "certificate"]
        subprocess.run(command, cwd=home, check=True, capture_output=True)
        site = deployed(
            "nginx/hamsift.conf",
            {
                "server 127.0.0.1:9925;": "".join(f"server 127.0.0.1:{n};" for n in node_ports),
                "listen 80;": f"listen 127.0.0.1:{plain_port};",
                "listen 443 ": f"listen 127.0.0.1:{port} ",
                "https://hamsift.example.com": f"https://127.0.0.1:{port}",
                "/etc/ssl/certs/hamsift.pem": home / "certificate",
                "/etc/ssl/private/hamsift.key": home / "key",
                "/var/log/nginx": home,
            },
        )
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {home / kind};\n" for kind in kinds)
        (home / "nginx.conf").write_text(
            f"daemon off; pid {home}/pid; events {{}} http {{ access_log off; {folders}{site}}}"
        )
        process = subprocess.Popen([program, "-e", home / "errors", "-c", home / "nginx.conf"])

        def answers():
            assert process.poll() is None, (home / "errors").read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_for(answers, "nginx")
            origins = f"https://127.0.0.1:{port}", f"http://127.0.0.1:{plain_port}"
            yield Proxy(*origins, home / "hamsift.log")
        finally:
            process.terminate()
            process.wait()
