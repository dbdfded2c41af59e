import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamsift.core.message import Text
from hamsift.core.report import Source
from hamsift.inlets.shared import payloads, submissions
from hamsift.inlets.shared.payloads import Payload, PayloadError
from hamsift.inlets.shared.submissions import content_of
from hamsift.settings import Settings
from hamsift.settings.schema import Json

PADDING = "x" * 300_000


def read(document, content_type="application/json", **fields):
    body = document if isinstance(document, bytes) else json.dumps(document).encode()
    return content_of(Payload(body, content_type), Settings(json=Json(**fields)))


@pytest.mark.parametrize("content_type", [*payloads.UNSTATED, "text/json", "application/ld+json"])
@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"\r\n  "])
def test_json_is_read_as_json_without_its_usual_type(content_type, start):
    assert read(start + b'{\n "text": "hi"}', content_type) == Text("hi")


@pytest.mark.parametrize("body", [b'{"text": "hi', b"{'text': 'hi'}", b"{text: hi}", b'[{"a": 1}]'])
def test_broken_json_without_a_type_is_refused_and_not_taken_for_mail(body):
    with pytest.raises(PayloadError, match="not a JSON object"):
        read(body, "")


@pytest.mark.parametrize("body", [b"From: a@b.test\r\n\r\n{}", b"[Ad] Win", b"{Hi|Hello} you", b""])
def test_anything_else_without_a_type_is_still_mail(body):
    assert read(body, "") == body


def test_a_stated_type_is_believed():
    assert read(b'{"text": "hi"}', "text/plain") == Text('{"text": "hi"}')


@given(st.lists(st.sampled_from(["\ud83d", "\ude00", "\\", "ud83d", "a"])), st.booleans())
def test_half_an_emoji_becomes_a_replacement_character(pieces, large):
    text = "".join(pieces)
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert read({"text": text, "author": text, "x": PADDING * large}) == Text(
        whole, {"author": whole}
    )


def test_half_an_emoji_in_capitals_and_in_a_batch():
    (item,) = submissions.batch_items(Payload(rb'[{"text": "a\uD83D"}]'), 5, Settings())
    assert read(item) == Text("a\ufffd")


@pytest.mark.parametrize("padding", ["", PADDING], ids=["small", "large"])
def test_a_null_text_is_empty_and_an_absent_one_is_refused(padding):
    def text_of(document, *fields):
        return read(document | {"x": padding}, text_fields=fields)

    assert text_of({"title": "hi", "text": None}, "title", "text") == Text("hi")
    assert text_of({"subject": "hi", "text": None}, "text") == Text("", {"subject": "hi"})
    assert text_of({"post": {"body": None}}, "post.body") == text_of({"post": None}, "post.body")
    with pytest.raises(PayloadError, match=r"post\.body: is required"):
        text_of({"post": {"text": None}}, "post.body")


@pytest.mark.parametrize("padding", ["", PADDING], ids=["small", "large"])
def test_a_cloud_event_is_read_from_its_data(padding):
    event = {"specversion": "1.0", "id": "e1", "subject": "/comments/1", "x": padding}
    comment = event | {"data": {"text": "hi", "author": "ann"}}
    for field in ("text", "data.text"):
        text = read(comment, f"{payloads.CLOUD_EVENT}; charset=utf-8", text_fields=(field,))
        assert text == Text("hi", {"author": "ann"})

    body = json.dumps(event | {"data": {"label": "spam", "message_id": "c1"}}).encode()
    report, _ = submissions.read_report(
        Payload(body, payloads.CLOUD_EVENT), {}, Source.API, Settings()
    )
    assert (report.about.verdict_id, report.about.message_id) == ("", "c1")
