"""What the manual says of Postal, Exim and mailcow."""

import json
import subprocess

from tests.peers.exim import running_exim
from tests.peers.programs import require
from tests.support.mail import header, mail
from tests.support.site import http
from tests.support.waiting import wait_for


def postals_score(site, raw):
    """Postal adds up the described symbols. Over 5 is spam to it, and from 20 it discards."""
    reply = json.loads(http(site.ports["rspamd"], "/checkv2", raw, {"Rcpt": "ann@site.test"})[1])
    return sum(each["score"] for each in reply["symbols"].values() if each["description"])


def test_postal_flags_all_junk_and_discards_only_what_is_to_be_rejected(site):
    blocked, spam = mail("ham", 100).replace(b"@ham.", b"@pest."), mail("spam", 100)
    site.listen("rspamd").set({"thresholds.spam": 0.9}).train().run("block", "@pest.example")
    site.start()
    assert postals_score(site, mail("ham", 101)) < 5
    assert (postals_score(site, blocked), postals_score(site, spam)) == (5.1, 19.9)
    site.stop()
    site.set({"thresholds.spam": 0.99999, "thresholds.reject": 0.99999}).start()
    assert postals_score(site, blocked) == 5.1
    assert postals_score(site, spam) >= 20


def test_exims_rspamd_variant_delivers_mail_unjudged(site, sink):
    site.listen("rspamd", "spamd").train().start()
    for count, port in enumerate((site.ports["rspamd"], site.ports["spamd"]), 1):
        server = f"127.0.0.1 {port} variant=rspamd"
        with running_exim(sink.port, site.settings, server) as exim:
            exim.send(mail("spam", 100))
            assert header(sink.wait(count).content, "X-Spam-Status") is None
            assert "cannot parse spamd" in exim.log()


def test_a_learn_script_on_a_socket_needs_the_password(site):
    socket = site.folder / "rspamd.sock"
    site.set({"rspamd.listen": f"unix:{socket}", "rspamd.password": "sesame"}).train().start()

    def learn(*options):
        command = [require("curl"), "-q", "-sSf", "--noproxy", "*", "--unix-socket", socket]
        command += [*options, "--data-binary", "@-", "http://rspamd/learnspam"]
        return subprocess.run(command, input=mail("ham", 100), capture_output=True)

    assert b"403" in learn().stderr
    wait_for(lambda: site.events("password_refused"))
    assert json.loads(learn("-H", "Password: sesame").stdout)["outcome"] == "learned"
