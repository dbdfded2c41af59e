"""Whatever hamsift can name has plain words."""

import ast
import re
from pathlib import Path

import pytest

from hamsift.core.message import Inlet
from hamsift.core.verdict import Fate, Note
from hamsift.search import wording
from hamsift_filters import features, read_mail
from hamsift_filters.features.sections import split_sections
from hamsift_filters.message import headers, marks
from hamsift_filters.models import Clue
from tests.support.commands import run_command
from tests.support.scratch import on_sqlite

# Between them, these mails have every kind of fact.
SPECIMENS = [
    """From: Far Bank <news@far.example>
Reply-To: a@far.example
Return-Path: <b@other.example>
Authentication-Results: mx.site.test; spf=pass; dkim=policy; dmarc=fail
DKIM-Signature: v=1; d=far.example
Content-Type: text/html

<a href="http://far.example/">far.example</a> <a href="http://192.0.2.1/">far.example</a>""",
    "From: Ann <ann@far.example>\n\nSee http://far.example/ for c h e a p pills4",
    "From: PayPa1 C0STC0 <x@far.example>\nSubject: C0STC0\n\nhttp://other.example/",
    'From: "ann@bank.example" <x@far.example>\n\nV\u0456agra a\u0336b\u0336c\u0336d\u0336',
    "From: x@far.example\nContent-Type: application/pdf; name=a.pdf\n\nx",
    "From: nobody\nContent-Type: image/png\n\nx",
]
FACTS = {fact for raw in SPECIMENS for fact in split_sections(read_mail(raw.encode())).facts}


def phrases_in(source):
    """The strings of a module that could be part of a fact, which leaves out its errors."""
    tree = ast.parse(source)
    errors = {n for each in ast.walk(tree) if isinstance(each, ast.Raise) for n in ast.walk(each)}
    for node in set(ast.walk(tree)) - errors:
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        if is_text and " " in node.value and re.fullmatch(r" ?[a-z][\w .@-]+", node.value):
            yield node.value


def test_the_specimens_have_every_phrase_that_a_fact_is_made_of():
    files = Path(features.__file__).parent.glob("*.py")
    phrases = {phrase for file in files for phrase in phrases_in(file.read_text())}
    assert {"no display name", "link under ."} <= phrases
    assert not {phrase for phrase in phrases if not any(phrase in fact for fact in FACTS)}


def test_every_fact_and_mark_has_words():
    names = set(FACTS)
    for name, value in vars(marks).items():
        if name.isupper():
            names |= set(value.values()) if isinstance(value, dict) else {value}
    assert "html:hr" in names
    assert not {name for name in names if not re.fullmatch("[A-Z][^=]+", wording.fact(name) or "")}


def test_every_header_rule_fate_and_inlet_has_words():
    names = {"received", "dkim-signature", "authentication-results", *headers._SINGLE}
    assert names <= set(wording.PLACES)
    assert (set(wording.RULES), set(wording.FATES)) == (set(Note), set(Fate))
    assert set(wording.INLETS) == set(Inlet)


@pytest.mark.parametrize(
    ("field", "passage", "words"),
    [
        ("form", "html:hr", "Its layout has a horizontal line"),
        (
            "form",
            "name the in the domain",
            "A word of the sender’s name is in their domain (the name starts with “the”)",
        ),
        ("form", "dmarc=fail", "Its From address (DMARC) failed the check"),
        ("x-mailer", "Mutt", "The program that wrote it: Mutt"),
        ("attachment", "", "An attachment (not shown)"),
        ("karma", "7", "The field “karma”: 7"),
        ("form", "contact", "The field “form”: contact"),
    ],
)
def test_a_clue_says_what_it_is(field, passage, words):
    assert str(wording.clue(Clue(field, passage, 1.0))) == words


@on_sqlite
async def test_the_page_the_command_and_the_api_use_the_same_words(visitor, scratch):
    verdict = scratch.train().deliver_excerpt(read_mail(SPECIMENS[-1].encode()))
    scratch.report(verdict, "spam")
    path, words = f"/verdicts/{verdict.id}", "It has a PNG picture"
    page = visitor.words(await visitor.get(path))
    printed = run_command(scratch.settings(), "explain", verdict.id).out
    for told in (page, printed):
        assert words in told
        assert not re.search("part:|probability", told)
    clues = (await visitor.api("GET", f"/v1{path}"))["clues"]
    assert ("form", "part:image/png", words) in [
        (c["field"], c["passage"], c["says"]) for c in clues
    ]
