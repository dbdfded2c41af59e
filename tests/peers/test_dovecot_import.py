"""`train --mailboxes` on what a real Dovecot has stored."""

import pytest

from tests.peers import dovecot as peer
from tests.support.mail import header, mail

SEEN, DELETED = rb"\Seen", rb"\Deleted"
SIGNATURES = {"gz": b"\x1f\x8b", "bz2": b"BZh", "zstd": b"\x28\xb5", "lz4": b"Dovecot-LZ4"}


def configure(monkeypatch, location, compression):
    plugin = f"mail_plugins = zlib\nplugin {{{{\n  zlib_save = {compression}\n}}}}"
    config = peer.CONFIG.replace("maildir:~/Maildir", f"{location}\n{plugin}")
    monkeypatch.setattr(peer, "CONFIG", config)


@pytest.mark.parametrize(
    ("layout", "compression"), [("", "gz"), (":LAYOUT=fs", "zstd"), (":LAYOUT=fs:UTF-8", "bz2")]
)
def test_a_compressed_store_teaches_what_its_user_sees(site, monkeypatch, layout, compression):
    configure(monkeypatch, f"maildir:~/Maildir{layout}", compression)
    with peer.running_dovecot() as dovecot:
        with dovecot.imap() as client:
            archive = "Archive/2025" if layout else "Archive.2025"
            for folder in ("Indésirables", archive, "Trash", "Sent"):
                client.create_folder(folder)
            client.append("INBOX", mail("ham", 1), [SEEN])
            client.append(archive, mail("ham", 2), [SEEN])
            client.append("Indésirables", mail("spam", 1))
            client.append("INBOX", mail("spam", 1), [SEEN, DELETED])
            client.append("INBOX", mail("spam", 2))
            client.append("INBOX", mail("spam", 3), [SEEN, "$Junk"])
            client.append("Trash", mail("spam", 4), [SEEN])
            client.append("Sent", mail("ham", 3), [SEEN])
        stored = [file.read_bytes() for file in (dovecot.home / "mail").rglob("*,S=*")]
        assert [raw.startswith(SIGNATURES[compression]) for raw in stored] == [True] * 8
        result = site.run("train", "--mailboxes", dovecot.home / "mail")
    assert "spam: 1 learned\nham: 2 learned\nsent: 1 gave" in result.stdout
    assert not result.stderr
    lessons = site.run("lessons").stdout
    for label, seed in (("ham", 1), ("ham", 2), ("spam", 1)):
        assert header(mail(label, seed), "Subject") in lessons


@pytest.mark.parametrize(
    ("location", "cause"), [("maildir:~/Maildir", "lz4"), ("mdbox:~/mdbox", "mdbox format")]
)
def test_a_store_that_only_dovecot_can_read_teaches_nothing(site, monkeypatch, location, cause):
    configure(monkeypatch, location, "lz4")
    with peer.running_dovecot() as dovecot:
        with dovecot.imap() as client:
            client.append("INBOX", mail("ham", 1), [SEEN])
        assert cause in site.run("train", "--ham", dovecot.home / "mail", status=1).stderr
    assert site.json("stats")["lessons"] == {"spam": 0, "ham": 0}
