import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamsift_filters import read_mail
from hamsift_filters.message.authentication import NO_ID, parse_results

MICROSOFT = (
    "spf=fail (sender IP is 192.0.2.1)\n smtp.mailfrom=evil.test; dkim=none (message not signed)\n"
    " header.d=none;dmarc=fail action=quarantine header.from=bank.test;compauth=fail reason=000"
)
MICROSOFT_READ = (
    "-; dmarc=fail header.from=bank.test; spf=fail smtp.mailfrom=evil.test; dkim=none; "
    "compauth=fail"
)


def read(*headers, own=None):
    head = "".join(f"Authentication-Results: {header}\n" for header in headers)
    return read_mail(f"{head}From: a@bank.test\n\nhi".encode(), own).header(
        "authentication-results"
    )


def test_a_comment_is_no_result():
    assert read(
        "mx.google.com;\n arc=pass (i=1 spf=pass spfdomain=bank.test dkim=pass (a; b) dmarc=pass);"
        "\n spf=softfail (google.com: domain of a@bank.test; spf=pass) smtp.mailfrom=a@bank.test;"
        "\n dmarc=fail (p=NONE sp=NONE dis=NONE) header.from=bank.test"
    ) == (
        "mx.google.com; dmarc=fail header.from=bank.test; spf=softfail smtp.mailfrom=bank.test; "
        "arc=pass"
    )


def test_the_end_of_a_long_header_is_read():
    signatures = "".join(
        f" dkim=fail (2048-bit key) header.d=signer-number-{n}.test header.b=abcdefgh;\n"
        for n in range(30)
    )
    found = read(f"mx.test;\n{signatures} dkim=pass header.i=@esp.test; dmarc=fail")
    assert found.startswith("mx.test; dmarc=fail; dkim=pass header.d=esp.test; dkim=fail")
    assert len(found) <= 400


@pytest.mark.parametrize("own", [None, NO_ID])
def test_microsoft_365_writes_no_id(own):
    assert read(MICROSOFT, own=own) == MICROSOFT_READ


def test_a_header_with_no_id_is_not_a_named_servers():
    assert read(MICROSOFT, own="mx.test") == ""


def test_microsoft_365_may_encode_the_header():
    encoded = base64.b64encode(MICROSOFT.replace("\n", "").encode()).decode()
    assert read(f"=?utf-8?B?{encoded}?=") == MICROSOFT_READ


@pytest.mark.parametrize("own", [None, "MX.test"])
@pytest.mark.parametrize("server", ["mx.test/4F2A1C", "Mx.Test 1", '"mx.test"', "mx.test (amavis)"])
def test_spellings_of_the_server(server, own):
    assert read(f"{server}; DKIM/1 = Pass header.d=Bank.test", own=own) == (
        "mx.test; dkim=pass header.d=bank.test"
    )


@pytest.mark.parametrize("step", [1, -1])
def test_separate_headers_are_joined(step):
    headers = [
        "mx.test/4F2A1C; dmarc=pass (p=reject dis=none) header.from=bank.test",
        "other.test; arc=pass",
        "mx.test; spf=fail smtp.mailfrom=bank.test",
        'mx.test; dkim=pass header.d=bank.test header.i=@bank.test header.b="Ab/+=";'
        " dkim-atps=neutral",
    ]
    assert read(*headers[::step]) == (
        "mx.test; dmarc=pass header.from=bank.test; spf=fail smtp.mailfrom=bank.test; "
        "dkim=pass header.d=bank.test; dkim-atps=neutral"
    )


@pytest.mark.parametrize(
    ("own", "forged"),
    [
        ("mx.test; dmarc=fail", "mx.test; dmarc=pass"),
        ("mx.test; dmarc=fail", "other.test; dkim=pass header.d=bank.test"),
        ("mx.test; spf=fail; dkim=none", "mx.test; dmarc=pass header.from=bank.test"),
        ("spf=fail", "arc=pass"),
    ],
)
def test_a_senders_own_header_adds_nothing(own, forged):
    assert read(own, forged) == read(own) != ""


@pytest.mark.parametrize(
    ("value", "domain"),
    [
        ('"bounce+user=site.test@esp.test"', "esp.test"),
        ("SRS0=ab=cd=bank.test=a@relay.test", "relay.test"),
        ('"a@bank.test"@evil.test', "evil.test"),
        ('"; dmarc=pass header.from=bank.test ("@evil.test', "evil.test"),
        ('"a\\"; dkim=pass "@evil.test', "evil.test"),
    ],
)
def test_the_envelope_sender_gives_only_its_domain(value, domain):
    assert read(f"mx.test; spf=pass smtp.mailfrom={value}; dmarc=fail") == (
        f"mx.test; dmarc=fail; spf=pass smtp.mailfrom={domain}"
    )


def test_no_results():
    assert read("mx.test; none") == "mx.test"


@given(st.lists(st.sampled_from([*'();"\\=@/ é', "dkim=pass", " header.d=", "a.test"])))
def test_what_is_kept_reads_back_the_same(pieces):
    header = f"mx.test; {''.join(pieces)}"
    assert set(parse_results(read(header))[1]) == set(parse_results(header)[1])
