import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from hamsift.sources import imap
from hamsift.sources.mailboxes import count_messages, read_index, read_messages
from hamsift.system.errors import UserError
from tests.support.ports import free_port

ENVELOPE = b"From a@example.com Thu Jan  1 00:01:40 1970\n"


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_an_mbox_is_split_and_unquoted(tmp_path, line_end):
    box = tmp_path / "box"
    entry = ENVELOPE + b"Subject: a\n\n>From here\n\n"
    box.write_bytes(entry.replace(b"\n", line_end) * 5000)
    mails = list(read_messages(str(box), "mail"))
    assert {mail.raw for mail in mails} == {b"Subject: a\n\nFrom here\n".replace(b"\n", line_end)}
    assert (mails[2].name, mails[2].arrived) == (f"{box}:3", 100)
    assert len(mails) == count_messages(str(tmp_path), "mail") == 5000
    assert [mail.raw for mail in read_messages(str(box), "text")] == [box.read_bytes()]


def test_an_mbox_may_end_its_lines_with_cr(tmp_path):
    (box := tmp_path / "box").write_bytes((ENVELOPE + b"To: a\n\nb\n\n").replace(b"\n", b"\r") * 2)
    assert [mail.raw for mail in read_messages(str(box))] == [b"To: a\n\nb\n"] * 2
    assert count_messages(str(box)) == 2


def test_from_in_prose_starts_no_message(tmp_path):
    (tmp_path / "one").write_bytes(ENVELOPE + b"Subject: a\n\nFrom now on\nNote: b\n")
    assert [mail.name for mail in read_messages(str(tmp_path), "mail")] == [str(tmp_path / "one")]


def test_a_maildir_is_cur_and_new(tmp_path):
    for name in ("cur/1", "new/2", "tmp/3", ".Junk/cur/4", "dovecot.index"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    assert [mail.raw for mail in read_messages(str(tmp_path), "mail")] == [b"cur/1", b"new/2"]


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(UserError, match="absent: No such file"):
        list(read_messages(str(tmp_path / "absent"), "mail"))


def test_index(tmp_path):
    (tmp_path / "a b").touch()
    index = tmp_path / "index"
    index.write_bytes(b"\xef\xbb\xbfSPAM\ta b\r\n\r\n")
    assert read_index(index) == [("spam", "a b", tmp_path / "a b")]
    index.write_text("ham a b\nham absent\n")
    with pytest.raises(UserError, match="line 2: there is no file"):
        read_index(index)


@pytest.mark.parametrize(
    ("url", "account", "folder"),
    [
        ("imaps://a@b.test@mx.test/Junk/", ("a@b.test", "mx.test", 993, True), "Junk"),
        ("IMAP://a%2Fb@[::1]/#x/Why%20not?", ("a/b", "::1", 143, False), "#x/Why not?"),
        ("imap://007@mx.test:1143/1", ("007", "mx.test", 1143, False), "1"),
    ],
)
def test_imap_urls(url, account, folder):
    assert imap.parse_url(url) == (imap.ImapAccount(*account), folder)


@pytest.mark.parametrize(
    "rest",
    ["ann:secret@mx.test/Junk", "ann:secret/1@mx.test/Junk", "mx.test/Junk", "ann@mx.test", "a@["],
)
def test_a_bad_imap_url_is_not_repeated(rest):
    with pytest.raises(UserError, match=r"USER@HOST|HAMSIFT_IMAP_PASSWORD") as caught:
        imap.parse_url(f"imaps://{rest}")
    assert "secret" not in str(caught.value)


def test_an_imap_server_that_is_absent_or_silent_is_named(monkeypatch):
    monkeypatch.setenv(imap.PASSWORD_VARIABLE, "secret")
    monkeypatch.setattr(imap, "CONNECT_SECONDS", 0.1)
    port = free_port()
    url = f"imap://ann@127.0.0.1:{port}/Junk"
    with pytest.raises(UserError, match=f"ann at 127.0.0.1 port {port}: Connection refused"):
        count_messages(url)
    with socket.create_server(("127.0.0.1", port)), pytest.raises(UserError, match="timed out"):
        count_messages(url)


def test_no_password_leaves_the_machine_in_plain_text(monkeypatch):
    monkeypatch.setenv(imap.PASSWORD_VARIABLE, "secret")
    monkeypatch.setattr("ipaddress.IPv4Address.is_loopback", False)

    def serve():
        connection, verbs = listener.accept()[0], set()
        connection.settimeout(30)
        with connection, connection.makefile("rb") as lines:
            connection.sendall(b"* OK\r\n")
            for line in lines:
                tag, verb = line.split()[:2]
                verbs.add(verb)
                connection.sendall(b"* CAPABILITY IMAP4rev1\r\n%b OK done\r\n" % tag)
        return verbs

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(30)
        heard = pool.submit(serve)
        with pytest.raises(UserError, match="no STARTTLS"):
            count_messages(f"imap://ann@127.0.0.1:{listener.getsockname()[1]}/Junk")
        assert heard.result() == {b"CAPABILITY"}


def test_reading_files_does_not_import_the_imap_client():
    code = "import sys, hamsift.cli.scoring; sys.exit('imapclient' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
