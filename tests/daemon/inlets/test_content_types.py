import gzip

import pytest

from hamsift.inlets.shared.payloads import Payload, PayloadError
from hamsift.inlets.shared.submissions import content_of
from hamsift.settings import Settings
from tests.support.mail import mail


@pytest.mark.parametrize(
    "parameters",
    [
        "charset=KOI8-R",
        'name="a; charset=utf-8"; Charset = "koi8-r"; format=flowed',
        "charset*=us-ascii'en'koi8-r",
        "charset*=koi8-r; charset*0=b",
    ],
)
def test_the_charset_is_found(parameters):
    payload = Payload("привет".encode("koi8-r"), f"text/plain; {parameters}")
    assert content_of(payload, Settings()).text == "привет"


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (Payload(gzip.compress(b'{"text": "hi"}', mtime=0)), "compressed"),
        (Payload(b"noise", "text/plain", "x-gzip"), "compressed"),
        (Payload(b"noise", "text/plain", "LZ4"), "compressed"),
        (Payload('{"text": "hi"}'.encode("utf-16")), "UTF-8"),
    ],
)
def test_what_would_be_judged_as_noise_is_refused(payload, cause):
    with pytest.raises(PayloadError, match=cause):
        content_of(payload, Settings())


def test_an_empty_report_is_no_lesson(site):
    status, answer = site.start().api("/v1/feedback", {"text": "", "label": "spam"})
    assert (status, "is empty" in str(answer)) == (422, True)


def test_http_judges_a_text_whose_type_has_muddled_parameters(site):
    status, verdict = site.start().api("/v1/score", b"hi", "text/plain; charset*=a; charset*0=b")
    assert (status, verdict["label"]) == (200, "unsure")


def test_a_saved_file_is_known_as_the_message_in_it(site):
    raw = mail("spam", 100)
    emlx = b"%d\n%b<?xml version='1.0'?>\n<plist><dict/></plist>\n" % (len(raw), raw)
    site.train().start()
    assert site.api("/v1/feedback?label=ham", emlx, "message/rfc822")[0] == 200
    for form in (raw, emlx, raw.decode().encode("utf-16"), raw.replace(b"\r\n", b"\r")):
        assert site.api("/v1/score", form, "message/rfc822")[1]["label"] == "ham"
