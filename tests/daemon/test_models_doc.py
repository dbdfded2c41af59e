"""The worked score in docs/models.md against the real model."""

import math
import re
from pathlib import Path

import pytest

from hamsift_filters import read_mail
from hamsift_filters.features.hashing import GRAM_RUNS, Hasher, hash_features
from hamsift_filters.features.sections import Sections
from hamsift_filters.models.counts import WORD_UNIT
from hamsift_filters.models.evidence import Run, blend, junk_evidence
from hamsift_filters.models.parameters import TUNED
from tests.support.commands import run_command
from tests.support.scratch import Scratch

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests/samples"
PAGE = " ".join(
    (ROOT / "docs/models.md").read_text().replace("\N{MULTIPLICATION SIGN}", "*").split()
)
MESSAGE = read_mail((SAMPLES / "new/spam.eml").read_bytes())
JUNK, HAM = (1,), (0,)


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    scratch = Scratch({"DATA_DIR": str(tmp_path_factory.mktemp("worked"))})
    run_command(scratch.settings(), "train", "--spam", SAMPLES / "spam", "--ham", SAMPLES / "ham")
    yield scratch.restart().learner.policy
    scratch.close()


@pytest.fixture
def model(policy):
    return policy.scorer.counts.model


@pytest.fixture
def tally(model):
    return model._tally(Hasher().one(MESSAGE), JUNK, HAM)[0]


def text_words(sections):
    features = hash_features([sections])
    start, end = features.bounds[GRAM_RUNS + 1 : GRAM_RUNS + 3]
    pairs = zip(range(start, end), features.buckets[start:end], strict=True)
    return features, {bucket: place for place, bucket in pairs}


def section(runs, imaginary):
    """Checks its row, and gives its average and fullness as the page prints them."""
    run = Run(sum(each.pull for each in runs), sum(each.size for each in runs))
    average, fullness = (f"{top / (run.size + imaginary):.3f}" for top in (run.pull, run.size))
    assert f"| {run.pull:.1f} | {run.size:.1f} | {imaginary} | {average} | {fullness} |" in PAGE
    return average, fullness


def test_the_pull_of_one_word(model):
    table = model._table
    features, places = text_words(Sections(opening=b"claim"))
    # Between other words, it shares no pair with the word alone.
    _, among_others = text_words(Sections(opening=b"to claim it"))
    _, others_alone = text_words(Sections(opening=b"to it"))
    [bucket] = places.keys() & among_others.keys() - others_alone.keys()
    ham, spam = table._counts[bucket] / WORD_UNIT
    pull = table.pulls(features, JUNK, HAM)[places[bucket]]
    correction = table._words.correction(table._word_totals, JUNK, HAM)
    added = complex(correction.pseudo_counts) / WORD_UNIT
    lessons = [read_mail(path.read_bytes()) for path in (SAMPLES / "spam").iterdir()]
    texts = [f"{each.header('subject')} {each.text}" for each in lessons]
    having = sum(bool(re.search(r"(?i)\bclaim\b", text)) for text in texts)
    assert f"is in {having} of the spam lessons" in PAGE
    assert f"{spam:.2f} in spam and {ham:.2f} in ham" in PAGE
    assert f"{table.lessons(JUNK):.1f} and all the ham to {table.lessons(HAM):.1f}" in PAGE
    ratio = f"({spam:.2f} + {added.imag:.3f}) / ({ham:.2f} + {added.real:.3f})"
    assert f"ln({ratio} * {correction.factor:.3f}) = {pull:.2f}" in PAGE


def test_the_sections(tally):
    p, t, evidence = TUNED, tally, blend(tally, TUNED)
    header = section([t.header_grams], p.neutral_grams)
    facts = section([t.facts], p.neutral_facts)
    text = section([t.opening_grams, t.middle_grams, t.closing_grams], p.neutral_grams)
    above, below = (f"{header[n]} + {p.facts_weight} * {facts[n]} + {text[n]}" for n in (0, 1))
    assert f"({above}) / ({below} + {p.neutral_gram_section}) = {evidence.grams:.3f}" in PAGE
    header = section([t.header_words], p.neutral_words)
    text = section([t.opening_words, t.middle_words, t.closing_words], p.neutral_words)
    above, below = (f"{header[n]} + {text[n]}" for n in (0, 1))
    words = f"{p.words_weight} * ({above}) / ({below} + {p.neutral_word_section})"
    assert f"{words} = {evidence.words:.3f}" in PAGE


def test_the_allowances_the_score_and_the_label(policy, model, tally):
    evidence, allowed = blend(tally, TUNED), model._allowances()
    total = junk_evidence(evidence, allowed, TUNED) / allowed.readiness
    parts = {
        "the two tables": evidence.grams + evidence.words,
        "padding": evidence.padding,
        "the lean": allowed.lean,
        "shortness": allowed.short_lean * evidence.shortness,
    }
    parts |= {"unfamiliar mail": round(total - sum(parts.values()), 9) + 0.0, "total": total}
    for name, value in parts.items():
        assert f"| {name} | {value:+.3f} |" in PAGE
    decision = policy.judge(MESSAGE)
    score, scale = decision.score, TUNED.log_odds_per_evidence
    assert f"score = {total:.3f} * {allowed.readiness:.3f} * {scale:g} = {score:.2f}" in PAGE
    assert f"exp(-{score:.2f})) = {1 / (1 + math.exp(-score)):.10f}" in PAGE
    assert f"a score of {decision.threshold:.2f}" in PAGE
    assert f"the label is `{decision.label}`" in PAGE
    assert decision.note is None
