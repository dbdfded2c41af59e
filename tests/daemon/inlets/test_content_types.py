import pytest

from hamsift.inlets.shared.payloads import Payload, content_of
from hamsift.settings import Settings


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


def test_http_judges_a_text_whose_type_has_muddled_parameters(site):
    status, verdict = site.start().api("/v1/score", b"hi", "text/plain; charset*=a; charset*0=b")
    assert (status, verdict["label"]) == (200, "unsure")
