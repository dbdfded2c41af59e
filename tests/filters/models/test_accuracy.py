"""Every part of the default model earns its place, on made-up mail.

Each case is one that a part exists for. The tuned model must keep within the case's limit, and must
break it once that part is switched off, which shows that the limit guards the part.
"""

import math
import random
import string
from dataclasses import replace
from functools import cache
from itertools import accumulate

import pytest

from hamsift_filters import DEFAULT_SPAM_THRESHOLD, ModelSpec, Scoring, read_mail, read_text
from hamsift_filters.models.parameters import TUNED
from hamsift_filters.models.weighted import WeightedModel

THRESHOLD = math.log(DEFAULT_SPAM_THRESHOLD / (1 - DEFAULT_SPAM_THRESHOLD))
OTHER = {"ham": "spam", "spam": "ham"}
TOPICS = 10
# As in real text, a few words are common and most are rare.
ZIPF = list(accumulate(1 / rank for rank in range(3, 1003)))


@cache
def vocabulary(name):
    rng = random.Random(name)
    return ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 8))) for _ in ZIPF]


def words(rng, name, count):
    return rng.choices(vocabulary(name), cum_weights=ZIPF, k=count)


def prose(rng, label, length):
    """Mostly words that both labels use, with some of the label's own and some of one topic's."""
    topic = rng.randrange(TOPICS)
    own = max(1, round(length * rng.uniform(0.05, 0.2)))
    chosen = words(rng, label, own) + words(rng, f"{label} {topic}", own)
    chosen += words(rng, "shared", length - len(chosen))
    return " ".join(rng.sample(chosen, length))


def mail(rng, body):
    """The headers say nothing of the label, so the text must decide."""
    sender, *subject = words(rng, "shared", 4)
    return read_mail(f"From: {sender}@example.org\nSubject: {' '.join(subject)}\n\n{body}".encode())


def letter(rng, label):
    return mail(rng, prose(rng, label, rng.randint(40, 160)))


def note(rng, label):
    return read_text(prose(rng, label, rng.randint(4, 16)))


def sample(rng, ham, spam, write=letter):
    labels = rng.sample(["ham"] * ham + ["spam"] * spam, ham + spam)
    return [(write(rng, label), label) for label in labels]


def ordinary(rng):
    return sample(rng, 150, 150), sample(rng, 100, 100)


def run_together(rng):
    """Without spaces there are no words to know."""

    def write(rng, label):
        return mail(rng, prose(rng, label, 100).replace(" ", ""))

    return sample(rng, 150, 150, write), sample(rng, 100, 100, write)


def imitations(rng):
    """Every brand is new, and the wording is alike. Only a link's text and target disagree."""

    def write(rng, label):
        brand, other = ("".join(rng.choices(string.ascii_lowercase, k=8)) for _ in range(2))
        host = brand if label == "ham" else other
        return read_mail(
            f"From: {brand} <news@{brand}.example>\nContent-Type: text/html\n\n"
            f"{' '.join(words(rng, 'shared', 60))}"
            f' <a href="https://{host}.example/">www.{brand}.example</a>'.encode()
        )

    return sample(rng, 150, 150, write), sample(rng, 100, 100, write)


def new_campaign(rng):
    """Spam copies a notice that many easy lessons called ham. A few reports must outweigh those."""
    notice = " ".join(words(rng, "notice", 60))

    def write(rng, label):
        return mail(rng, f"{notice} {prose(rng, label, 40)}")

    lessons = sample(rng, 100, 250) + sample(rng, 150, 0, write)
    rng.shuffle(lessons)
    return lessons + sample(rng, 0, 16, write), sample(rng, 100, 100, write)


def wrong_labels(rng):
    """After a sound start, one label in five is wrong."""
    later = [(e, OTHER[y] if rng.random() < 0.2 else y) for e, y in sample(rng, 100, 100)]
    return sample(rng, 200, 200) + later, sample(rng, 150, 150)


def padded(rng):
    def write(rng, label):
        pieces = [prose(rng, label, 80), prose(rng, "ham", 300)]
        return mail(rng, " ".join(rng.sample(pieces, 2)))

    return sample(rng, 150, 150), sample(rng, 100, 100, write)


def first_lessons(rng):
    """One lesson a side is too few to junk anything on, even a message much like the spam."""
    text = prose(rng, "spam", 100)
    tests = [(mail(rng, f"{text[:100]} {prose(rng, 'ham', 80)}"), "ham") for _ in range(100)]
    return [(letter(rng, "ham"), "ham"), (mail(rng, text), "spam")], tests


def few_ham_lessons(rng):
    return sample(rng, 5, 25, note), sample(rng, 400, 0, note)


def mostly_spam(rng):
    """Spam has come to own the shared words, and this ham has little else."""

    def write(rng, label):
        return mail(rng, " ".join(words(rng, "shared", 100) + words(rng, "ham", 12)))

    return sample(rng, 40, 1200), sample(rng, 500, 0, write)


def mostly_spam_notes(rng):
    return sample(rng, 25, 800, note), sample(rng, 200, 0, note)


def mostly_ham_notes(rng):
    """Where spam is rare, one of its words should not condemn a short note."""

    def write(rng, label):
        return read_text(" ".join(words(rng, "shared", 8) + words(rng, "spam", 1)))

    return sample(rng, 800, 100, note), sample(rng, 300, 0, write)


def internal_mail(rng):
    """Most lessons are spam, and most of the ham was imported from before today's servers."""
    site = (
        "Authentication-Results: gateway.campus.example; spf=none\n"
        "Received: from gateway.campus.example by store.campus.example with LMTP; 1 Jan 2024\n"
        "Received: from localhost by gateway.campus.example (Postfix) with ESMTP; 1 Jan 2024\n"
        "To: staff@campus.example\n"
    )

    def write(rng, label, text=None):
        stamp = site if label == "spam" or text or rng.random() < 0.05 else ""
        text = text or prose(rng, label, 80)
        return read_mail(f"{stamp}Subject: {words(rng, 'shared', 1)[0]}\n\n{text}".encode())

    tests = [(write(rng, "ham", " ".join(words(rng, "shared", 60))), "ham") for _ in range(100)]
    return sample(rng, 400, 1200, write), tests


def new_mailing_list(rng):
    """Only spam has come by this list so far, but the wording of its ham is innocent."""
    listed = "List-Id: <users.lists.example>\n"

    def write(rng, label, route=None):
        route = route or (listed if label == "spam" and rng.random() < 0.3 else "")
        hop = f"Received: {' '.join(words(rng, 'relays', 12))}; 1 Jan 2024\n"
        return read_mail(f"{route}{hop}\n{prose(rng, label, 80)}".encode())

    tests = [(write(rng, "ham", listed), "ham") for _ in range(100)]
    return sample(rng, 100, 450, write), tests


def one_newsletter(rng):
    """The ham lessons are all issues of one newsletter, and the ham that follows is not."""
    masthead = " ".join(words(rng, "ham", 100))

    def write(rng, label):
        issue = f"{masthead} {prose(rng, 'ham', 10)}"
        return mail(rng, issue if label == "ham" else prose(rng, label, 100))

    return sample(rng, 150, 150, write), sample(rng, 200, 0)


# The part, the case that needs it, the errors allowed there, and what switches the part off.
# The cases are hard on purpose. Each limit lies about midway between the errors with and without.
PARTS = [
    ("word table", ordinary, 25, {"words_weight": 0}),
    # Smoothing that dwarfs every count leaves no n-gram any pull.
    ("n-gram table", run_together, 75, {"gram_smoothing": 1e9}),
    ("facts", imitations, 55, {"facts_weight": 0}),
    ("surprise", new_campaign, 45, {"surprise_steepness": 0}),
    ("doubt", wrong_labels, 20, {"doubt_from": math.inf}),
    ("padding defence", padded, 50, {"padding_weight": 0}),
    ("readiness", first_lessons, 45, {"half_ready_lessons": 0}),
    ("newcomer's benefit", few_ham_lessons, 45, {"newcomer_benefit": 0}),
    ("swamping", mostly_spam, 45, {"swamped_lean": 0}),
    ("swamping of notes", mostly_spam_notes, 22, {"swamped_short_lean": 0}),
    ("rare junk", mostly_ham_notes, 13, {"rare_junk_lean": 0}),
    ("site's own headers", internal_mail, 50, {"site_share": math.inf}),
    ("backing by words", new_mailing_list, 72, {"unbacked_discount": 0}),
    ("narrow ham", one_newsletter, 150, {"narrow_ham_lean": 0}),
]


def errors(lessons, tests, parameters):
    model = WeightedModel(ModelSpec(), Scoring(), parameters)
    for excerpt, label in lessons:
        model.learn(excerpt, label)
    assessments = model.assess_many([excerpt for excerpt, _ in tests])
    return sum(
        (assessment.score >= THRESHOLD) != (label == "spam")
        for assessment, (_, label) in zip(assessments, tests, strict=True)
    )


@pytest.mark.parametrize(
    ("case", "limit", "off"), [pytest.param(*rest, id=part) for part, *rest in PARTS]
)
def test_the_model_is_accurate_with_each_part_and_not_without(case, limit, off):
    lessons, tests = case(random.Random(0))
    assert errors(lessons, tests, TUNED) <= limit
    assert errors(lessons, tests, replace(TUNED, **off)) > limit
