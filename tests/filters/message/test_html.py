import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hamsift_filters.message import Link, read_mail
from hamsift_filters.message.markup import Deadline, read_html


def html(source):
    return read_mail(b"Content-Type: text/html\n\n" + source.encode())


def test_html_as_a_reader_sees_it():
    excerpt = html(
        f"<style>{'a{b:c}'.ljust(120) * 1000}</style><p>vi<b>ag</b><!-- x -->ra</p>"
        '<div style="display:none">unseen</div><a href="http://a.test/a&amp;b">go</a>'
    )
    assert (excerpt.text, excerpt.hidden_text) == ("viagra\ngo", "unseen")
    assert excerpt.links == (Link("http://a.test/a&b", "go"),)


def test_white_text_is_hidden_only_on_white():
    excerpt = html('<font color="#ffffff">a</font><table><td bgcolor=navy><font color=white>b')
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
        ("span > *{opacity:0}", True),
        ("body > span.w.x{display:none}", True),
        ("html [class~=x] b:first-child{display:none}", True),
        ("span.x{display:none} .x{display:inline}", True),
        (".x{display:none} .w{display:inline}", False),
        (".x{display:none!important} span.x{display:inline}", True),
        (".x{display:none} .x:hover{display:inline}", True),
        (".x::before{display:none}", False),
        (".x, :unheard-of{display:none}", False),
        (".x{display:none} :is(p, span).x{display:inline}", False),
        ("@media screen and (min-width:600px){.x{display:none}}", True),
        ("@media print{.x{display:none}}", False),
        ("@media (hover){.x{display:none}}", False),
        (".x{display:none} @supports (color:red){.x{display:inline}}", False),
        (".x{color:white} .w{background:navy}", False),
        (".x{color:navy} .w{background:navy}", True),
    ],
)
def test_rules_follow_the_cascade(sheet, hidden):
    excerpt = html(f'<style>{sheet}</style>a <span class="w x"><b>b</b></span> c')
    words = " ".join(excerpt.text.split())
    assert (words, excerpt.hidden_text) == (("a c", "b") if hidden else ("a b c", ""))


def test_an_inline_style_overrides_a_class():
    sheet = "<style>.x{display:none} .y{font-size:0}</style>"
    excerpt = html(f'{sheet}<p class=x style="display:block">a<p class=y style="font-size:9px">b')
    assert excerpt.text == "a\nb"


def test_a_quoted_bracket_does_not_end_a_tag():
    excerpt = html("""<a title="a > b" href='http://a.test/>'>go</a> on""")
    assert (excerpt.text, excerpt.links) == ("go on", (Link("http://a.test/>", "go"),))


@pytest.mark.parametrize(
    "style",
    [
        *("d\\69splay:/**/NONE", "visibility:hidden", "opacity:0", "font:0/0 a", "font-size:1px"),
        *("color:rgba(0,0,0,0)", "color:hsl(0 0% 99%)", "color:#123;background:#112233"),
        *("position:absolute;left:-9999px", "margin-left:-200em", "text-indent:-9999px"),
        *("height:0;overflow:hidden", "max-width:0;overflow:hidden", "clip-path:inset(50%)"),
        *("position:absolute;inset:0 auto auto -9999px", "background:currentColor"),
        *("position:absolute;clip:rect(0,0,0,0)", "transform:scale(0)", "background:black"),
        "transform:translateX(-9999px)",
    ],
)
def test_styles_that_hide(style):
    excerpt = html(f'<p>seen</p><div style="{style}"><b>unseen</b></div>')
    assert (excerpt.text, excerpt.hidden_text) == ("seen", "unseen")


@pytest.mark.parametrize(
    "source",
    [
        '<div style="height:0">',
        '<div style="margin-top:9999px">',
        '<div style="left:-9999px">',
        '<div style="height:0;overflow:hidden;padding-bottom:50%">',
        '<span style="height:0;overflow:hidden">',
        '<table><td style="max-width:0;overflow:hidden">',
        '<div style="opacity:0;animation:appear 1s forwards">',
        '<div style="color:white;background:url(a.png)">',
        '<div style="color:white;background:linear-gradient(red,blue)">',
        '<div style="color:white;background:var(--panel)">',
        '<div style="color:white;text-shadow:0 0 2px black">',
        '<div style="color:white;box-shadow:inset 0 0 0 99px black">',
        """<div style="font-family:';display:none;'">""",
        '<div hidden style="display:block">',
        '<div style="visibility:hidden"><p style="visibility:visible">',
        '<div style="font-size:0"><p style="font:14px serif">',
        '<div style="color:white"><a href="#">',
        '<div style="text-indent:-9999px"><br>',
        '<div style="height:0;overflow:hidden"><p style="position:absolute">',
        '<div style="margin-left:-2000px"><p style="margin-left:2000px">',
        "<body bgcolor=black text=white>",
        "<!doctype html><style>.X{display:none}</style><p class=x>",
    ],
)
def test_styles_that_only_seem_to_hide(source):
    assert html(f"{source}seen").text == "seen"


@pytest.mark.parametrize("style", ["display:none", "font-size:0", "color:transparent"])
def test_hidden_letters_do_not_split_a_word(style):
    excerpt = html(f'Cheap wat<span style="{style}">zzk</span>ches.')
    assert (excerpt.text, excerpt.hidden_text) == ("Cheap watches.", "zzk")


@pytest.mark.parametrize(
    "nothing",
    [
        "<div hidden></div>",
        "<span hidden><p> <br></p></span>",
        '<span style="visibility:hidden"><div hidden></div></span>',
    ],
)
def test_an_element_that_takes_no_room_does_not_split_a_word(nothing):
    assert html(f"<p></p><table><td>wat{nothing}ches").text == "watches"


def test_an_invisible_block_keeps_its_words_and_links():
    excerpt = html('a<div style="visibility:hidden"><p>b<p>c<a href="http://e.test">d</a></div>f')
    assert (excerpt.text, excerpt.hidden_text, len(excerpt.links)) == ("a\nf", "b cd", 1)


def test_long_hidden_text_keeps_both_ends():
    hidden = html(f"<p hidden>{numbered('wN ', 5000)}").hidden_text
    assert hidden.startswith("w0 w1 ")
    assert hidden.endswith(" w4998 w4999")


def test_paragraphs_are_kept():
    excerpt = html("<p>a\n b</p> <p></p>c<br>d<table><td>e<td>f</table><pre>g\nh</pre>")
    assert excerpt.text == "a b\nc\nd\ne f\ng\nh"


def test_marks_name_only_the_tags_that_were_written():
    assert [mark for mark in html("<body><p>a").marks if "html:" in mark] == ["html:body", "html:p"]


def test_links_come_in_order_and_resolved():
    source = (
        '<meta http-equiv=Refresh content="0; URL=\'/1\'"><base href="https://a.test/b/">'
        "<a href=2>go<i hidden>x</i> on</a><img src=//c.test/3><area href=4><form action=5></form>"
        "<iframe src=6></iframe>"
    )
    assert read_html(source, set()).links == [
        ("https://a.test/1", ""),
        ("https://a.test/b/2", "go on"),
        ("https://c.test/3", ""),
        *((f"https://a.test/b/{number}", "") for number in (4, 5, 6)),
    ]


def test_a_drawing_has_words_and_links():
    page = read_html(
        '<?xml version="1.0"?><svg><script><![CDATA[a<b]]></script><a xlink:href="http://a.test/">'
        '<text>Sign <tspan>in</tspan></text></a><text display="none">x</text><text>now',
        set(),
    )
    assert (page.text(), page.links) == ("Sign in\nnow", [("http://a.test/", "Sign in")])


def numbered(pattern, count):
    return "".join(pattern.replace("N", str(number)) for number in range(count))


HOSTILE = {
    "nested": "<div>" * 50_000,
    "reopened": f"<p>{numbered('<b id=N>', 2000)}{'<p>x' * 2000}",
    "closed in a comment": f"<p>{numbered('<b id=N><!--</b>-->', 1000)}{'<p>x' * 2000}",
    "reopened attributes": f"<p><b{numbered(' aN', 2000)}>{'<p>x' * 2000}",
    "attributes": f"<p{numbered(' aN', 50_000)}>",
    "shared attributes": numbered("<body aN bN cN dN eN fN>", 7000),
    "deep tables": "<table><td style=color:red>x" * 20_000,
    "sheet": f"<style>{numbered('p{color:#N}', 20_000)}</style>",
    "selectors": f"<style>{numbered('[aN]{opacity:0}', 2000)}</style>{'<p>x' * 4000}",
    "backtracking": f"<style>p {'div ' * 15}{{opacity:0}}</style><p>x</p>{'<div>' * 200}",
}


@pytest.mark.parametrize("source", HOSTILE.values(), ids=HOSTILE)
def test_past_the_work_limit_words_and_links_are_still_read(source):
    marks = set()
    page = read_html(
        f"{source}<p>pay<b>load</b> <a href='http://a.test/'>go</a>", marks, Deadline(0.005)
    )
    assert "too-tangled" in marks
    assert page.text().endswith("payload go")
    assert page.links == [("http://a.test/", "go")]


def test_a_long_newsletter_is_within_the_work_limit():
    marks = set()
    page = read_html(numbered('<p><font color="#0N"><b>news</b><br></font></p>', 600), marks)
    assert "too-tangled" not in marks
    assert page.text().split() == ["news"] * 600


FRAGMENTS = [
    *("<style>", "</style>", "<p style='", "'>x", "<svg>", "<table>", "<b>", "<frameset>", "<a "),
    *("<base href=", "href=", ">", "{", "}", "(", ")", ";", ":", ",", "\\", "@media ", "p", " "),
    *(
        "color:",
        "font:",
        "margin:",
        "clip-path:inset(",
        "transform:",
        "rgb(",
        "1e99",
        "0",
        "\ud800",
    ),
]


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join), st.sampled_from([0, 60]))
def test_any_source_can_be_read(source, seconds):
    page = read_html(source, set(), Deadline(seconds))
    assert "\0" not in page.text() + page.hidden_text
