"""What every model promises the ledger."""

import math
import random
import subprocess
import sys
import zlib

import pytest

from hamsift_filters import Excerpt, ModelSpec, Scoring, create_model, read_mail, read_text
from hamsift_filters.features import hashing
from hamsift_filters.models import FEATURE_VERSION

WORDS = {
    "ham": [
        "meeting",
        "agenda",
        "minutes",
        "lunch",
        "project",
        "review",
        "thanks",
        "会议",
        "привет",
    ],
    "spam": [
        "mortgage",
        "m0rtgage",
        "viagra",
        "viagrra",
        "winner",
        "cheap",
        "pills",
        "p-i-l-l-s",
        "发票",
    ],
    "phishing": ["verify", "account", "password", "suspended", "login", "security", "confirm"],
}
LABELS = tuple(WORDS)
JUNK = Scoring(junk=frozenset({"spam", "phishing"}))

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=["weighted", "multinomial", "bernoulli"])
def kind(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["", "spelling"])
def spec(kind, request):
    return ModelSpec(kind, LABELS, spelling=request.param)


def mail(rng, label):
    def some(count):
        return " ".join(rng.choices([*WORDS[label], "the", "please", "today"], k=count))

    return read_mail(f"From: {label}@example.org\nSubject: {some(3)}\n\n{some(15)}\n".encode())


def teach(model, count=30):
    rng = random.Random(0)
    lessons = [(mail(rng, label), label) for label in model.spec.labels * count]
    return [(*lesson, model.learn(*lesson, rng.choice([1, 1, 0.1]))) for lesson in lessons]


def test_lessons_add_in_any_order_and_subtract_exactly(spec):
    model, rebuilt = create_model(spec, JUNK), create_model(spec, JUNK)
    empty = model.dump()
    lessons = teach(model, 8)
    random.Random(1).shuffle(lessons)
    for excerpt, label, increment in lessons:
        rebuilt.add(Excerpt.from_bytes(excerpt.to_bytes()), label, increment)
    assert {rebuilt.dump()} == {model.dump()} != {empty}
    assert rebuilt.assess(lessons[0][0]) == model.assess(lessons[0][0])
    for lesson in lessons:
        model.subtract(*lesson)
    assert {model.dump()} == {empty}
    assert model.feature_count() == 0


def test_a_loaded_model_scores_and_learns_like_the_one_dumped(spec):
    model, loaded = create_model(spec, JUNK), create_model(spec, JUNK)
    excerpt = teach(model, 5)[0][0]
    loaded.learn(excerpt, "spam")
    loaded.assess(excerpt)
    loaded.load(model.dump())
    assert loaded.assess(excerpt) == model.assess(excerpt)
    assert loaded.feature_count() == model.feature_count() > 0
    new = read_text("cheep mortgagge, never seen")
    assert loaded.learn(new, "spam") == model.learn(new, "spam")
    assert {loaded.dump()} == {model.dump()}


def test_weight_zero_adds_nothing(spec):
    model = create_model(spec, JUNK)
    empty, excerpt = model.dump(), read_text("cheap pills")
    model.add(excerpt, "spam", model.learn(excerpt, "spam", 0))
    assert {model.dump()} == {empty}


def test_the_likeliest_of_three_labels_is_right(spec):
    model, rng = create_model(spec, JUNK), random.Random(2)
    teach(model)
    for label in LABELS:
        assessment = model.assess(mail(rng, label))
        ham, *junk = chances = list(map(math.exp, assessment.log_posteriors))
        assert LABELS[chances.index(max(chances))] == label
        assert sum(chances) == pytest.approx(1)
        assert assessment.score == pytest.approx(math.log(sum(junk) / ham))


@pytest.mark.parametrize("labels", [LABELS, LABELS[:2]])
def test_a_batch_scores_as_its_messages_do(kind, labels):
    model, rng = create_model(ModelSpec(kind, labels), Scoring()), random.Random(3)
    teach(model, 5)
    odd = [Excerpt(0), read_text("a"), read_text("x" * 9000), Excerpt(0, text="\ud800")]
    batch = [*odd, *(mail(rng, label) for label in LABELS * 12), *odd]
    assert model.assess_many(batch) == [model.assess(excerpt) for excerpt in batch]
    assert model.assess_many([]) == []


def test_preparing_changes_no_result(spec):
    rng = random.Random(4)
    excerpts = [Excerpt(0), read_text("x " * 2000), *(mail(rng, label) for label in LABELS * 12)]
    lessons = [(rng.choice(LABELS), excerpt) for excerpt in excerpts]
    # Some are skipped, some come out of turn, and one was never announced.
    lessons = [*lessons[:25], ("spam", read_text("pills")), *lessons[:28:-1], lessons[0]]
    plain, prepared = create_model(spec, JUNK), create_model(spec, JUNK)
    prepared.prepare(excerpts)
    for label, excerpt in lessons:
        assert prepared.assess(excerpt) == plain.assess(excerpt)
        assert prepared.learn(excerpt, label) == plain.learn(excerpt, label)
    assert {prepared.dump()} == {plain.dump()}


def test_prepared_excerpts_are_hashed_in_batches_and_only_when_needed(monkeypatch):
    sizes, hash_features = [], hashing.hash_features

    def counting(batch):
        sizes.append(len(batch))
        return hash_features(batch)

    monkeypatch.setattr(hashing, "hash_features", counting)
    # Copies of one message share a fingerprint, and must not be taken for each other.
    excerpts = [Excerpt(7, text=f"copy {'x' * number}") for number in range(70)]
    model = create_model(ModelSpec(), Scoring())
    model.prepare(excerpts)
    for excerpt in excerpts[30:]:
        model.assess(excerpt)
        model.learn(excerpt, "spam")
    assert sizes == [hashing.BATCH, 40 - hashing.BATCH]


def test_clues_are_passages_of_the_message_strongest_first(kind):
    model = create_model(ModelSpec(kind, LABELS), JUNK)
    teach(model)
    excerpt = read_text("cheap viagra pills, winner")
    clues = model.explain(excerpt, limit=3)
    assert 1 <= len(clues) <= 3
    assert all(clue.passage in excerpt.text and clue.pull > 0 for clue in clues)
    assert clues == sorted(clues, key=lambda clue: -clue.pull)


def test_counts_are_the_same_in_another_process(kind):
    program = f"""
import zlib, hamsift_filters as f
model = f.create_model(f.ModelSpec({kind!r}, spelling=True), f.Scoring())
model.learn(f.read_text("one two three four"), "spam")
print(zlib.crc32(model.dump()))"""
    model = create_model(ModelSpec(kind, spelling=True), Scoring())
    model.learn(read_text("one two three four"), "spam")
    assert int(subprocess.check_output([sys.executable, "-c", program])) == zlib.crc32(model.dump())


@pytest.mark.parametrize(
    ("label", "weight"), [("eggs", 1), ("spam", 1.5), ("spam", -1), ("spam", math.nan)]
)
def test_a_bad_lesson_is_refused_and_changes_nothing(spec, label, weight):
    model = create_model(spec, JUNK)
    with pytest.raises(ValueError, match=r"label|weight"):
        model.learn(read_text("hello"), label, weight)
    assert model.feature_count() == 0


@pytest.mark.parametrize(
    ("labels", "scoring"),
    [
        (("ham", "spam", "spam"), Scoring()),
        (("ham", "junk"), Scoring()),
        (("spam",), Scoring()),
        (("ham", "spam"), Scoring(smoothing=-1)),
        (("ham", "spam"), Scoring(top_features=0)),
    ],
)
def test_bad_settings_are_refused(labels, scoring):
    with pytest.raises(ValueError, match=r"label|smoothing|top_features"):
        create_model(ModelSpec(labels=labels), scoring)


@pytest.mark.parametrize("version", [-1, 0, FEATURE_VERSION + 1, 99])
def test_an_unreleased_feature_version_is_refused(kind, version):
    with pytest.raises(ValueError, match="feature version"):
        create_model(ModelSpec(kind, version=version), Scoring())


@pytest.mark.parametrize("version", range(1, FEATURE_VERSION + 1))
def test_every_released_feature_version_still_learns(kind, version):
    model = create_model(ModelSpec(kind, version=version), Scoring())
    teach(model, 5)
    assert model.assess(read_text("cheap pills")).score > 0
