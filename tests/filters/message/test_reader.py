import base64
import email
from email.message import EmailMessage
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hamsift_filters.message import (
    Excerpt,
    Link,
    header_values,
    read_mail,
    read_mails,
    read_text,
    unwrap,
)

SAMPLES = sorted(Path(__file__).parents[2].glob("samples/*/*.eml"))
PLAIN = b"From: a@example.com\nSubject: hello\n\nbody text\n"
MIXED = b"Content-Type: multipart/mixed; boundary=b\n\n"


def test_mails_read_together_are_read_as_each_is_alone():
    raws = [b"", *(path.read_bytes() for path in SAMPLES), MIXED, PLAIN]
    assert read_mails(raws) == [read_mail(raw) for raw in raws]
    assert read_mails([]) == []


def test_plain_text_agrees_with_the_standard_library():
    compared = 0
    for path in SAMPLES:
        for part in email.message_from_bytes(path.read_bytes()).walk():
            if part.get_content_type() == "text/plain":
                assert part.get_payload(decode=True).decode().split()[-1] in (
                    read_mail(path.read_bytes()).text
                )
                compared += 1
    assert compared > 40


@pytest.mark.parametrize(
    "front",
    [
        b"",
        b"\xef\xbb\xbf",
        b"From a@example.com Tue Apr  1 08:00:00 2025\n",
        b"X-Spam-Flag: YES\nX-Hamsift-Id: 1\nX-Bogosity: \xff\nStatus: RO\n",
    ],
)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_storage_and_tagging_change_nothing(front, line_end):
    for raw in map(Path.read_bytes, SAMPLES):
        assert read_mail(bytearray((front + raw).replace(b"\n", line_end))) == read_mail(raw)


def test_essential_headers_survive_padding():
    excerpt = read_mail((b"Received: " + b"x" * 900 + b"\n") * 50 + PLAIN)
    assert excerpt.header("subject") == "hello"


def test_only_the_sites_own_results_are_kept():
    raw = b"Authentication-Results: a.test; spf=fail\nAuthentication-Results: b.test; spf=pass\n"
    raw += PLAIN
    assert read_mail(raw).header("authentication-results") == "a.test; spf=fail"
    assert read_mail(raw, "B.test").header("authentication-results") == "b.test; spf=pass"
    assert read_mail(raw, "c.test").header("authentication-results") == ""


def test_encoded_words_and_parameters():
    excerpt = read_mail(
        b"Subject: =?utf-8?q?caf=C3?= =?utf-8?b?qQ?=\n"
        b"Content-Type: image/png; name*0*=utf-8''%C3%A9; name*1=.png\n\nx"
    )
    assert excerpt.header("subject") == "café"
    assert excerpt.attachments[0].name == "é.png"


@pytest.mark.parametrize("body", [b"aGVsbG8", b"aGU=\nbGxv", b"aGVs\nbG8=\n-- \nlist footer"])
def test_damaged_base64(body):
    assert read_mail(b"Content-Transfer-Encoding: base64\n\n" + body).text == "hello"


def test_unlabelled_bytes_are_utf8():
    excerpt = read_mail(b"Subject: caf\xc3\xa9\n\ncaf\xe9 caf\xc3\xa9")
    assert (excerpt.header("subject"), excerpt.text) == ("café", "caf\ufffd café")
    assert {"unlabelled-8bit-text", "undecodable"} <= {*excerpt.marks}


def test_of_a_tracking_header_only_the_presence_is_kept():
    excerpt = read_mail(b"X-SG-EID: 1\n" + PLAIN)
    assert excerpt == read_mail(b"X-SG-EID: 2\n" + PLAIN)
    assert "header:x-sg-eid" in excerpt.marks


@pytest.mark.parametrize("blank", ["\n", "\u3000", "\u200b"])
def test_blanks_cannot_push_the_words_out(blank):
    assert "payload" in read_text(f"a{blank * 9000}payload{blank * 9000}z").text


def test_a_decoy_text_part_is_ignored():
    message = EmailMessage()
    message.set_content("decoy")
    message.add_alternative("<p>payload</p>", subtype="html")
    assert read_mail(message.as_bytes()).text == "payload"


def test_bare_text():
    excerpt = read_text("fr\u200bｅe http://a.test/x.", {"From": "me"})
    assert excerpt.text == "free http://a.test/x."
    assert excerpt.headers == (("from", "me"),)
    assert excerpt.links == (Link("http://a.test/x"),)
    assert "invisible-characters" in excerpt.marks


def test_long_text_keeps_both_ends():
    words = read_text("first " + "padding " * 5000 + "last").text.split()
    assert (words[0], words[-1]) == ("first", "last")
    assert len(words) < 1000


@pytest.mark.parametrize("line", ["a line of words", "строка из слов", "这是一行文字"])
def test_long_text_keeps_its_lines_in_any_script(line):
    assert read_text(f"{line}\n" * 2000).text.splitlines()[:100] == [line] * 100


@pytest.mark.parametrize("space", [" ", "\n", "\N{EM SPACE}", "\N{IDEOGRAPHIC SPACE}"])
def test_white_space_does_not_push_the_words_out(space):
    assert read_text((space * 9000).join("abc")).text == "a b c"


def test_fingerprint_covers_the_whole_body_and_no_trace():
    raw = PLAIN + b"x" * 1_000_000
    assert read_mail(raw).fingerprint != read_mail(raw + b"y").fingerprint
    assert read_mail(raw).fingerprint == read_mail(b"Date: now\n" + raw + b" \n").fingerprint


@pytest.mark.parametrize(
    "raw",
    [
        b"".join(
            b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(12_000)
        ),
        MIXED + b"--b\n\nx\n" * 100_000,
        b"Subject: " + b"x" * 1_000_000,
        b"Content-Type: text/html\n\n" + b"<div>" * 50_000,
    ],
    ids=["deep", "wide", "endless header", "nested HTML"],
)
def test_hostile_mail_is_marked(raw):
    assert "too-tangled" in read_mail(raw).marks


FRAGMENTS = [
    *(MIXED, b"--b\n", b"\n", b"\r", b"\0", b"\xed\xa0\x80", b"Subject: =?utf-16?q?=00=D8?="),
    *(b"Content-Type: text/html; charset=", b"iso-2022-kr", b"x-user-defined", b"utf-16"),
    *(b"Content-Type: message/rfc822\n", b"Content-Transfer-Encoding: base64\n", b"<a href="),
    *(b">", b"</", b"&#0;", b"&#xd800;", b"; name*=", b"<p hidden>"),
]


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=4), max_size=20).map(b"".join))
def test_any_bytes_give_a_storable_excerpt(raw):
    excerpt = read_mail(raw)
    unwrap(raw)
    assert Excerpt.from_bytes(excerpt.to_bytes()) == excerpt
    assert "\0" not in excerpt.text + "".join(value for _, value in excerpt.headers)


def test_unwrap_gives_the_outermost_messages():
    nested = b"Content-Type: message/rfc822\n\n" + PLAIN
    forward = unwrap(
        MIXED
        + b"--b\nContent-Type: text/html\n\none<br>two\n"
        + b"--b\nContent-Type: message/rfc822\n\n"
        + nested
        + b"\n--b\nContent-Type: application/octet-stream; name=a.EML\n"
        + b"Content-Transfer-Encoding: base64\n\n"
        + base64.encodebytes(PLAIN)
        + b"--b--\n"
    )
    assert (forward.messages, forward.text, forward.complete) == ((nested, PLAIN), "one\ntwo", True)


@pytest.mark.parametrize(("count", "complete"), [(1000, True), (1001, False)])
def test_unwrap_limits_a_digest(count, complete):
    forward = unwrap(MIXED.replace(b"mixed", b"digest") + (b"--b\n\n" + PLAIN) * count)
    assert (len(forward.messages), forward.complete) == (1000, complete)


def test_header_values():
    assert header_values(b"A: 1\nB: 2\nA: 3\n\n", "b", "c", "a") == ["2", "1", "3"]
    assert header_values(b"X-A: 1\r\n 2\r\nx-a: 3\r\n\r\nX-A: 4\r\n", "X-A") == ["1 2", "3"]
