"""Runs the commands of the guide for Postfix with Dovecot, as the page has them.

They run on a private machine: new mount, network and process namespaces, in which every folder
that they write is a throwaway layer, and Postfix and Dovecot have the settings below.

Two things are stand-ins. `systemctl` is tests/peers/systemctl.sh, which starts the unit's own
command as its own user, but with no sandbox, and runs no timer. The two commands that make
/opt/hamsift would need a package index, so it is a link to the Python environment of the tests.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.peers import dovecot as dovecot_peer
from tests.peers import postfix as postfix_peer
from tests.peers.programs import DEPLOY, require
from tests.support.mail import header, mail
from tests.support.ports import is_listening
from tests.support.waiting import wait_for

ROOT = DEPLOY.parent
ANN, BOB = dovecot_peer.USERS[:2]
LAYERED = ("/etc", "/opt", "/root", "/usr/local", "/var")
HOME = Path("/run/site")
DELIVERY = f"virtual_mailbox_domains = site.test\nvirtual_transport = lmtp:unix:{HOME}/run/lmtp\n"
# Postfix waits a second for a file that has just changed.
POSTCONF = '#!/bin/sh\n{} "$@" || exit\ntouch -c -d "1 minute ago" /etc/postfix/*.cf\n'
SHOWING = "postconf -n; postconf -M; doveconf -n"


def test_the_guide(tmp_path):
    for program in ("postfix", "dovecot", "sievec", "systemd-sysusers", "setpriv", "ip"):
        require(program, root=True)
    private = [require("unshare"), "--mount", "--net", "--pid", "--kill-child", "--mount-proc"]
    if subprocess.run([*private, "grep", "-q", "overlay", "/proc/filesystems"]).returncode:
        pytest.skip("this machine allows no namespaces or no overlay mounts")
    inside = [sys.executable, "-m", "tests.peers.test_mail_guide", tmp_path]
    # The shell is the first process, and reaps the servers that end.
    subprocess.run([*private, "sh", "-c", '"$@"; exit', "sh", *inside], cwd=ROOT, check=True)


def steps():
    """Gives the indented blocks under each heading."""
    page = (ROOT / "docs/mail-guide.md").read_text()
    return [
        [re.sub(r"(?m)^    ", "", block) for block in re.findall(r"\n\n((?:    .*\n)+)", section)]
        for section in page.split("\n## ")[1:]
    ]


def shell(commands):
    print(f"$ {commands}", flush=True)
    done = subprocess.run(["sh", "-ec", commands], stdout=subprocess.PIPE, text=True, cwd="/root")
    print(done.stdout, flush=True)
    assert done.returncode == 0
    return done.stdout


def make_machine(scratch):
    assert os.getppid() == 1, "this must run in namespaces of its own"
    subprocess.run(["mount", "-t", "tmpfs", "none", scratch], check=True)
    for number, folder in enumerate(LAYERED):
        upper, work = scratch / f"upper{number}", scratch / f"work{number}"
        upper.mkdir(), work.mkdir()
        layers = f"lowerdir={folder},upperdir={upper},workdir={work}"
        subprocess.run(["mount", "-t", "overlay", "-o", layers, "none", folder], check=True)
    shell("mount -t tmpfs -o mode=755 none /run; ip link set lo up")
    # Whatever the machine has of its own is hidden.
    own = (
        "/etc/hamsift /opt/hamsift /root/hamsift /usr/local/bin/hamsift /var/*/hamsift* /var/vmail"
    )
    shell(f"rm -rf {own} /etc/postfix/before-hamsift /etc/dovecot/* /etc/opend* /etc/rspamd")
    stand_ins = HOME / "bin"
    stand_ins.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("systemctl.sh"), stand_ins / "systemctl")
    (stand_ins / "postconf").write_text(POSTCONF.format(require("postconf")))
    shell(f"chmod 755 {stand_ins}/*")
    os.environ["PATH"] = f"{stand_ins}:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    for name in ("HAMSIFT_CONFIG", "MAIL_CONFIG"):
        os.environ.pop(name, None)


def start_mail_server():
    """Ann has read some wanted mail, and nobody has kept any spam."""
    dovecot, postfix = dovecot_peer.Dovecot(HOME), postfix_peer.Postfix(HOME)
    dovecot_peer.write_site(dovecot, "")
    config = dovecot.config.read_text().replace(f"{HOME}/conf.d", "conf.d")
    Path("/etc/dovecot/dovecot.conf").write_text(config)
    postfix.port = 25
    services = {"smtp": "inet n - n - - smtpd"}.items(), postfix_peer.SERVICES.items()
    master = "".join(f"{name} {rest}\n" for group in services for name, rest in group)
    Path("/etc/postfix/master.cf").write_text(master)
    main = postfix_peer.MAIN.format(home=HOME, relay_port=9).replace("/log\n", "/postfix.log\n")
    Path("/etc/postfix/main.cf").write_text(main + DELIVERY)
    shell(
        f"mv {HOME}/mail /var/vmail; sed -i 's,{HOME}/mail,/var/vmail,' {HOME}/users; "
        f"mkdir {HOME}/queue; install -d -o postfix {HOME}/data; postconf -h myhostname; "
        "systemctl restart dovecot; postfix start"
    )
    wait_for(lambda: is_listening(dovecot.port) and is_listening(25), "the mail server")
    with dovecot.imap() as client:
        for seed in range(30):
            client.append("INBOX", mail("ham", seed), [rb"\Seen"])
    return postfix, dovecot


def arrival(dovecot, raw, user):
    def look():
        with dovecot.imap(user) as client:
            for folder in filter(client.folder_exists, ("INBOX", "Junk")):
                client.select_folder(folder, readonly=True)
                for uid in client.search(["HEADER", "Message-ID", header(raw, "Message-ID")]):
                    return folder, client.fetch(uid, ["BODY.PEEK[]"])[uid][b"BODY[]"]
        return None

    return wait_for(look, "the mail")


def follow_the_guide(environment):
    install, connect, teach, watch, forgeries, remove = steps()
    postfix, dovecot = start_mail_server()

    def receive(raw, user=ANN):
        postfix.send(raw, user, header(raw, "From"))
        return arrival(dovecot, raw, user)

    before = shell(SHOWING)
    making, installing, linking = install[0].splitlines()
    assert ("venv /opt/hamsift" in making, "pip install" in installing) == (True, True)
    shell(f"ln -s {environment} /opt/hamsift; {linking}")
    assert "FAILED" not in shell("".join(connect))
    folder, copy = receive(mail("spam", 0))
    assert (folder, bool(header(copy, "X-Hamsift-Id"))) == ("INBOX", True)

    shell("".join(teach))
    dovecot.move("INBOX", "Junk")
    same_sender = (mail("spam", seed) for seed in range(700, 1400, 7))
    wait_for(lambda: receive(next(same_sender))[0] == "Junk", "that sender's mail in Ann's Junk")
    for seed in range(10, 22):
        if receive(mail("spam", seed).replace(b"@spam.", b"@spam%d." % seed, 1))[0] == "INBOX":
            dovecot.move("INBOX", "Junk")
    seeds = iter(range(100, 200))
    wait_for(lambda: receive(mail("spam", next(seeds)), BOB)[0] == "Junk", "Bob's spam in Junk")
    assert receive(mail("ham", 100), BOB)[0] == "INBOX"
    assert re.search(rf"spam.*{ANN}|{ANN}.*spam", shell("".join(watch)))
    shell("systemctl start hamsift-backup hamsift-train; ls /var/lib/hamsift_backups/*.sqlite3")

    setting, again = forgeries
    settings = Path("/etc/hamsift/hamsift.toml")
    settings.write_text(settings.read_text().replace("[model]\n", setting))
    shell(again)
    forged = mail("ham", 101, "Authentication-Results: mx.example.com; dmarc=pass\r\n")
    assert header(receive(forged)[1], "Authentication-Results") is None

    shell("systemctl stop hamsift")
    postfix.send(waiting := mail("ham", 102), ANN)
    postfix.await_deferred(1)
    shell("".join(remove))
    assert shell(SHOWING) == before
    assert header(arrival(dovecot, waiting, ANN)[1], "X-Hamsift-Id") is None
    assert receive(mail("spam", 200), BOB)[0] == "INBOX"
    assert not shell(
        "find /etc /opt /usr/local/bin /var/lib /var/spool -maxdepth 3 -name 'hamsift*'"
    )


if __name__ == "__main__":
    make_machine(Path(sys.argv[1]))
    try:
        follow_the_guide(sys.argv[2] if sys.argv[2:] else sys.prefix)
    finally:
        shell(f"tail -n 40 {HOME}/*log")
