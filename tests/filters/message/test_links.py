"""Links as a browser reads them, and who owns their hosts."""

import base64
from urllib.parse import quote

import pytest

from hamsift_filters import read_mail, read_text
from hamsift_filters.features.facts import sender_facts
from hamsift_filters.message.hosts import link_host, owner

TARGET = "https://login.evil.example/a?b=c"
ESCAPED = quote(TARGET, safe="")


def page(html, sender="a@shop.example"):
    return read_mail(f"From: {sender}\nContent-Type: text/html; charset=utf-8\n\n{html}".encode())


def anchor(target, label="go"):
    return page(f'<a href="{target}">{label}</a>')


def hosts_of(excerpt):
    return [link_host(link.target) for link in excerpt.links]


def facts(excerpt):
    return sender_facts(excerpt, dict(excerpt.headers))


@pytest.mark.parametrize(
    ("target", "host", "disguised"),
    [
        ("HTTPS://Evil.Example:8443/a", "evil.example", False),
        ("https://evil%2Eexample/", "evil.example", True),
        ("https:\\\\evil.example\\@bank.example", "evil.example", False),
        ("https:evil.example", "evil.example", False),
        (" ht&#9;tps://ev&#10;il.example", "evil.example", False),
        ("https://ｅvil。example/", "evil.example", False),
        ("//evil.example/x", "evil.example", False),
        (f"https://bank.example.{'x' * 5000}@a@evil.example/", "evil.example", True),
        ("http://0x7f.1/", "127.0.0.1", True),
        ("http://3232235777/", "192.168.1.1", True),
        ("https://bücher.example/", "xn--bcher-kva.example", False),
        ("mailto:a@evil.example", "", False),
    ],
)
def test_the_host_is_the_one_that_a_browser_visits(target, host, disguised):
    excerpt = anchor(target)
    assert (hosts_of(excerpt), "disguised-link" in excerpt.marks) == ([host], disguised)


def test_a_very_long_host_keeps_its_owner():
    assert "link to evil.example" in facts(anchor(f"https://{'bank.example.' * 18}evil.example/"))


@pytest.mark.parametrize(
    "wrapped",
    [
        f"https://r.example/?id={'7' * 300}&amp;url={ESCAPED}&amp;x=1",
        f"https://r.example/L0/{TARGET.replace('/', '%2F')}",
        f"https://r.example/out?{TARGET}",
        f"https://r.example/v3/__{TARGET}__;!!abc$",
        "https://r.example/v2/url?u=https-3A__login.evil.example_a-3Fb-3Dc&amp;d=1",
        f"https://r.example/ck/a?u=a1{base64.urlsafe_b64encode(TARGET.encode()).decode()}",
        "https://r.example/amp/s/login.evil.example/a?b=c",
        f"https://r.example/?u={quote(f'https://s.example/?u={ESCAPED}', safe='')}",
    ],
)
def test_a_redirector_gives_the_target_that_it_carries(wrapped):
    links = anchor(wrapped).links
    assert (link_host(links[0].target), links[-1].target) == ("r.example", TARGET.partition("?")[0])


def test_only_a_gateways_wrapper_passes_the_links_text_on():
    shown = "login.evil.example"
    gateway = anchor(f"https://eur01.safelinks.protection.example.com/?url={ESCAPED}", shown)
    assert "link text shows its own domain" in facts(gateway)
    assert "link text shows another domain" in facts(anchor(f"https://x.example/?{TARGET}", shown))


def test_bare_urls_count_beside_anchors_but_an_anchors_text_does_not():
    anchors = '<a href="https://evil.example/">https://bank.example/</a>'
    excerpt = page(f"{anchors} or www.shop.example <img src='https://img.example/p.gif'>")
    assert hosts_of(excerpt) == ["evil.example", "img.example", "www.shop.example"]


@pytest.mark.parametrize(
    ("host", "registered"),
    [
        ("a.b.shop.example.", "shop.example"),
        ("www.shop.co.uk", "shop.co.uk"),
        ("www.shop.me.uk", "shop.me.uk"),
        ("mail.web.de", "web.de"),
        ("a.evil.github.io", "evil.github.io"),
        ("www.BÜCHER.de", "xn--bcher-kva.de"),
        ("www.shop.公司.cn", "shop.xn--55qx5d.cn"),
        ("192.168.1.1", "192.168.1.1"),
        ("localhost", "localhost"),
    ],
)
def test_owners_go_by_the_public_suffix_list(host, registered):
    assert owner(host) == registered
    named = "link to an IP address" if host[-1].isdigit() else f"link to {registered}"
    assert named in facts(read_text(f"see http://{host}/"))


def test_a_name_that_only_starts_like_an_encoded_one_is_read_as_it_is():
    assert hosts_of(read_text("see xn--é.de/page")) == ["xn--é.de"]


def test_an_international_domain_is_one_in_either_form():
    excerpt = page('<a href="https://xn--bcher-kva.de/">bücher.de</a>', "a@bücher.de")
    assert {"link text shows its own domain", "all links to the sender domain"} <= {*facts(excerpt)}


def test_a_stored_excerpt_needs_no_list(monkeypatch):
    excerpt = page('<a href="https://evil.github.io/">go</a>', "a@good.github.io")
    monkeypatch.delattr("publicsuffixlist.PublicSuffixList.privatesuffix")
    owner.cache_clear()
    stored = type(excerpt).from_bytes(excerpt.to_bytes())
    assert {"link to evil.github.io", "no links to the sender domain"} <= {*facts(stored)}
