import math

import pytest
from sklearn.metrics import mutual_info_score

from hamsift_filters import (
    WordTally,
    combinatorial_entropy,
    conditional_entropy,
    entropy,
    mutual_information,
    read_text,
)


def test_worked_example():
    assert entropy([5, 3, 2]) == pytest.approx(1.485, abs=5e-4)
    assert combinatorial_entropy([5, 3, 2]) == pytest.approx(math.log2(2520) / 10)


@pytest.mark.parametrize("measure", [entropy, combinatorial_entropy])
def test_no_choice_is_no_entropy(measure):
    assert measure([]) == measure([0, 0]) == measure([7, 0]) == 0
    with pytest.raises(ValueError, match="negative"):
        measure([1, -1])


def test_conditional_entropy_is_of_the_column_given_the_row():
    assert conditional_entropy([[1, 1], [2, 0], [0, 0]]) == 0.5
    assert conditional_entropy([[1, 0], [1, 0]]) == 0


def test_mutual_information_agrees_with_scikit_learn():
    table = [[5, 0, 2], [1, 9, 4]]
    nats = mutual_info_score(None, None, contingency=table)
    assert mutual_information(table) == pytest.approx(nats / math.log(2))


def test_a_label_lists_only_the_words_that_point_to_it():
    tally = WordTally(["ham", "spam"])
    assert tally.most_informative("spam", 5) == []
    for text in ("the prize prize", "the prize now", "the prize act"):
        tally.add(read_text(text), "spam")
    tally.add(read_text("the lunch"), "ham")
    prize, act = tally.most_informative("spam", 2)
    assert (prize.word, prize.counts, act.word) == ("prize", (0, 3), "act")
    assert prize.bits == pytest.approx(entropy([1, 3]))
    assert act.bits == pytest.approx(mutual_information([[0, 1], [1, 2]]))
    assert [found.word for found in tally.most_informative("ham", 9)] == ["lunch"]
