import pytest

from hamsift_filters import Attachment, Excerpt, Link
from hamsift_filters.features.facts import sender_facts
from hamsift_filters.message.hosts import link_host, mail_host

SHOP = "Acme Shop <news@mail.acme.example>"


def facts(sender=SHOP, links=(), **headers):
    named = [(name.replace("_", "-"), value) for name, value in headers.items()]
    excerpt = Excerpt(0, (("from", sender), *named), links=tuple(links))
    return sender_facts(excerpt, dict(excerpt.headers))


@pytest.mark.parametrize(
    ("target", "host"),
    [
        ("HTTPS://Shop.Example:8080/a?b", "shop.example"),
        ("http://bank.example@evil.example/", "evil.example"),
        ("http://evil.example\\@bank.example/", "evil.example"),
        ("http://evil.example/@bank.example", "evil.example"),
        ("//cdn.example/x.png", "cdn.example"),
        ("www.shop.example/x", "www.shop.example"),
        ("mailto:a@shop.example", ""),
        ("#top", ""),
    ],
)
def test_a_link_host_is_the_one_a_browser_visits(target, host):
    assert link_host(target) == host


def test_the_address_and_not_the_display_name_gives_the_domain():
    assert mail_host('"help@bank.example" <x@Mail.Evil.example>') == "mail.evil.example"
    assert mail_host("nobody") == ""


@pytest.mark.parametrize(
    ("sender", "fact"),
    [
        (SHOP, "name acme in the domain"),
        ("Acme Shop <acme@other.example>", "name acme only before the @"),
        ("Acme Shop <x@other.example>", "name acme not in the address"),
        ('"help@acme.example" <x@other.example>', "display name shows another address"),
        ("x@other.example", "no display name"),
    ],
)
def test_a_display_name_is_compared_with_its_address(sender, fact):
    assert fact in facts(sender)


def test_other_addresses_are_compared_with_the_sender():
    found = facts(reply_to="x@other.example", return_path="<bounce@eu.acme.example>")
    assert {"reply-to at another domain", "return-path at the sender domain"} <= {*found}


@pytest.mark.parametrize(
    ("link", "fact"),
    [
        (Link("https://evil.example/", "www.acme.example"), "link text shows another domain"),
        (Link("https://go.acme.example/", "acme.example/x"), "link text shows its own domain"),
        (Link("http://192.0.2.1/login"), "link to an IP address"),
        (Link("https://a.evil.example/"), "link to evil.example"),
        (Link("https://evil.example/"), "no links to the sender domain"),
        (Link("https://acme.example/"), "all links to the sender domain"),
    ],
)
def test_links_are_compared_with_their_text_and_the_sender(link, fact):
    assert fact in facts(links=[link])


def test_a_known_sender_that_fails_authentication_is_another_feature():
    def origin(**headers):
        [fact] = (fact for fact in facts(**headers) if fact.startswith("from acme.example"))
        return fact

    origins = {
        origin(),
        origin(authentication_results="mx.test; dmarc=pass"),
        origin(authentication_results="mx.test; dmarc=fail"),
        origin(dkim_signature="d=acme.example"),
    }
    assert len(origins) == 4
    assert origin(dkim_signature="d=other.example") == origin()


def test_an_attachment_is_known_by_its_last_extension_and_type():
    excerpt = Excerpt(0, attachments=(Attachment("Invoice.pdf.EXE", "application/pdf"),))
    assert sender_facts(excerpt, {}) == ["attached .exe as application/pdf"]
