"""The worked score in docs/internals/models.md adds up, and `explain` agrees with it."""

import math
import re
from pathlib import Path

import pytest

from hamsift_filters import read_mail
from tests.support.mail import SAMPLES
from tests.support.site import Site

MANUAL = (Path(__file__).parents[2] / "docs/internals/models.md").read_text()
PAGE = " ".join(MANUAL.replace("\N{MULTIPLICATION SIGN}", "*").split())


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("worked"))
    site.run("train", "--spam", SAMPLES / "spam", "--ham", SAMPLES / "ham")
    return site


def figures(phrase):
    """The numbers that the page has where the phrase has `#`."""
    found = re.search(r"([-+]?\d+(?:\.\d+)?)".join(map(re.escape, phrase.split("#"))), PAGE)
    assert found, phrase
    return [float(each) for each in found.groups()]


def rounded(value, places=3):
    """A step that starts from rounded figures may be out by one in the last place."""
    return pytest.approx(value, abs=1.01 * 10**-places)


def section(name):
    """Check the section's row, and give its average and fullness."""
    pulls, size, imaginary, average, fullness = figures(f"| {name} | # | # | # | # | # |")
    assert average == pytest.approx(pulls / (size + imaginary), rel=0.001, abs=0.002)
    assert fullness == rounded(size / (size + imaginary))
    return f"{average:.3f}", f"{fullness:.3f}"


def test_the_pull_of_one_word(taught):
    lessons = [read_mail(path.read_bytes()) for path in (SAMPLES / "spam").iterdir()]
    texts = [f"{each.header('subject')} {each.text}" for each in lessons]
    having = sum(bool(re.search(r"(?i)\bclaim\b", text)) for text in texts)
    assert figures("is in # of the spam lessons") == [having]
    spam, to_spam, ham, to_ham, factor, pull = figures("ln((# + #) / (# + #) * #) = #")
    assert figures("its counts are # in spam and # in ham") == [spam, ham]
    assert pull == rounded(math.log((spam + to_spam) / (ham + to_ham) * factor), 2)

    # Deep in a long text only words count. Each of its three parts has five weak words and
    # pairs, with the marks at its ends, and "claim" adds three, of which one is strong.
    filler = "qzx " * 300
    text = f"{filler}\nqzx claim qzx\n{filler}"
    clues = taught.json("explain", "--kind", "text", "-", stdin=text)["clues"]
    [shown] = [clue["pull"] for clue in clues if "claim" in clue["passage"]]
    size = 1 + (3 * 5 + 3) * figures("strong ones plus # for every one")[0]
    room = size + figures("| words of the subject, text and links | # | # | # |")[2]
    weight, *_, neutral, _ = figures("words = # * (# + #) / (# + # + #) = #")
    _, readiness, scale = figures("score = # * # * #")
    evidence = weight * pull / room / (size / room + neutral)
    assert shown == pytest.approx(evidence * readiness * scale, rel=0.002)


def test_the_sections_give_the_two_tables():
    names = "n-grams of the header and links", "facts", "n-grams of the subject and text"
    (a, full_a), (b, full_b), (c, full_c) = map(section, names)
    weight, again, neutral, grams = figures(
        f"n-grams = ({a} + # * {b} + {c}) / ({full_a} + # * {full_b} + {full_c} + #) = #"
    )
    above = float(a) + weight * float(b) + float(c)
    below = float(full_a) + again * float(full_b) + float(full_c) + neutral
    assert grams == rounded(above / below)
    names = "words of the header", "words of the subject, text and links"
    (a, full_a), (b, full_b) = map(section, names)
    weight, neutral, words = figures(f"words = # * ({a} + {b}) / ({full_a} + {full_b} + #) = #")
    below = float(full_a) + float(full_b) + neutral
    assert words == rounded(weight * (float(a) + float(b)) / below)
    assert figures("| the two tables | # |") == [rounded(grams + words)]


def test_the_parts_the_score_and_the_label(taught):
    parts = "the two tables", "padding", "shortness"
    total, readiness, scale, score = figures("score = # * # * # = #")
    assert figures("| total | # |") == [total]
    added = sum(figures(f"| {name} | # |")[0] for name in parts)
    assert total == rounded(added)
    assert score == pytest.approx(total * readiness * scale, rel=0.001)

    told = taught.json("explain", SAMPLES / "new/spam.eml")
    assert score == round(told["score"], 2)
    assert f"exp(-{score:.2f})) = {told['probability']:.10f}" in PAGE
    assert told["probability"] > told["threshold"]
    assert f"the label is `{told['label']}`" in PAGE
    assert told["note"] is None
