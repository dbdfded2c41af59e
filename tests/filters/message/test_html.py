import pytest

from hamsift_filters.message import Link, read_mail


def html(source):
    return read_mail(b"Content-Type: text/html\n\n" + source.encode())


def test_html_as_a_reader_sees_it():
    excerpt = html(
        f"<style>{'a{b:c}' * 20_000}</style><p>vi<b>ag</b><!-- x -->ra</p>"
        '<div style="display:none">unseen</div><a href="http://a.test/?a&amp;b">go</a>'
    )
    assert (excerpt.text, excerpt.hidden_text) == ("viagra go", "unseen")
    assert excerpt.links == (Link("http://a.test/?a&b", "go"),)


def test_white_text_is_hidden_only_on_white():
    excerpt = html('<font color="#ffffff">a</font><td bgcolor=navy><font color=white>b')
    assert (excerpt.text, excerpt.hidden_text) == ("b", "a")


@pytest.mark.parametrize(
    ("sheet", "hidden"),
    [
        (".x{display:none}", True),
        ("<!-- /* } */ p, .X { font-size: 0 } -->", True),
        ("@media (max-width:9px){.y{color:red}} .x{visibility:hidden}", True),
        ("@media (max-width:9px){.x{display:none}}", False),
        (".x{display:none} @media screen{.x{display:block}}", False),
        (".y .x{display:none}", False),
        (".x{color:red}", False),
    ],
)
def test_a_class_hides_only_if_no_rule_could_show_it(sheet, hidden):
    excerpt = html(f'<style>{sheet}</style>a <span class="w x"><b>b</b></span> c')
    assert (excerpt.text, excerpt.hidden_text) == (("a c", "b") if hidden else ("a b c", ""))


def test_an_inline_style_overrides_a_class():
    sheet = "<style>.x{display:none} .y{font-size:0}</style>"
    excerpt = html(f'{sheet}<p class=x style="display:block">a<p class=y style="font-size:9px">b')
    assert excerpt.text == "a b"


def test_a_quoted_bracket_does_not_end_a_tag():
    excerpt = html("""<a title="a > b" href='http://a.test/>'>go</a> on""")
    assert (excerpt.text, excerpt.links) == ("go on", (Link("http://a.test/>", "go"),))
