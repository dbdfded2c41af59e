import pytest

from hamsift.errors import UserError
from hamsift.mailboxes import count_messages, read_index, read_messages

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
