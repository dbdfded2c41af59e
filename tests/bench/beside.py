"""Checks deploy/rspamd/ with a real Rspamd and then hamsift, both as milters of a real Postfix.

Run it as root, where there is only loopback. Rspamd's first start may take a minute.

    unshare -nm sh -c 'ip link set lo up && .venv/bin/python -m tests.bench.beside'
"""

import contextlib
import json
import socket
import subprocess

from tests.bench.rspamd import PATTERN_CACHE, configuration
from tests.peers.postfix import running_postfix
from tests.peers.programs import DEPLOY, open_folder
from tests.support.mail import header, mail
from tests.support.ports import free_port, is_listening
from tests.support.sink import Sink
from tests.support.site import Site
from tests.support.waiting import wait_for

RULE = """
rspamd_config:register_symbol{name = 'ASKED', score = 1, callback = function(task)
  return true, tonumber(task:get_header('Points'))
end}
"""
FORGED = "X-Spam: Yes\r\nx-spam: yes\r\nX-Spam-Flag: YES\r\nX-Rspamd-Action: reject\r\n"


@contextlib.contextmanager
def running_rspamd_milter(home, port):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "needs a private network"
    PATTERN_CACHE.mkdir(exist_ok=True)
    (home / "rule.lua").write_text(RULE)
    stock = configuration(home, 0, 0)
    itself = {"local": {"default": True, "self_scan": True}}
    proxy = {"bind_socket": f"127.0.0.1:{port}", "milter": True, "count": 1, "upstream": itself}
    sections = {
        "options": stock["options"],
        "logging": stock["logging"],
        "actions": {"reject": 15, "rewrite_subject": 10, "add_header": 6},
        "lua": str(home / "rule.lua"),
        "modules": {"path": "${PLUGINSDIR}/milter_headers.lua"},
        "worker": {"rspamd_proxy": proxy},
    }
    lines = [f"{name} = {json.dumps(value)};" for name, value in sections.items()]
    shipped = (DEPLOY / "rspamd/milter_headers.conf").read_text()
    (home / "conf").write_text("\n".join([*lines, "milter_headers {", shipped, "}"]))
    folders = [f"--var={name}DIR={home}" for name in ("CONF", "LOCAL_CONF", "DB", "RUN", "LOG")]
    command = ["rspamd", "-f", "--insecure", "-u", "root", "-g", "root", "-c", home / "conf"]
    with subprocess.Popen([*command, *folders], cwd=home) as process:
        try:
            wait_for(lambda: process.poll() is not None or is_listening(port), "Rspamd", 300)
            assert process.poll() is None
            yield
        finally:
            process.terminate()


def main():
    with contextlib.ExitStack() as stack:
        home, port, sink = stack.enter_context(open_folder()), free_port(), Sink()
        stack.callback(sink.stop)
        stack.enter_context(running_rspamd_milter(home, port))
        site = Site(home / "site").listen("milter").set({"upstream.filter": "rspamd"})
        stack.callback(site.kill)
        site.start()
        milters = f"smtpd_milters = inet:127.0.0.1:{port} inet:127.0.0.1:{site.ports['milter']}"
        postfix = stack.enter_context(running_postfix(sink.port, [], {}, milters))
        cases = [(1, FORGED, False), (7, "X-Spam: No\r\n", True), (11, "X-Spam: No\r\n", True)]
        for number, (points, forged, is_spam) in enumerate(cases, 1):
            postfix.send(mail("ham", number, f"Points: {points}\r\n{forged}"))
            got = sink.wait(number).content
            assert header(got, "X-Spam") == ("Yes" if is_spam else None), got
            assert header(got, "X-Spam-Flag") == ("YES" if is_spam else None), got
            assert not header(got, "X-Rspamd-Action"), got
    print("Rspamd's verdict stands, and forged ones do not.")


if __name__ == "__main__":
    main()
