import math

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from hamsift_filters.quality import Confusion, missed_at, roc_curve, roc_loss


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans()), min_size=2))
def test_figures_agree_with_scikit_learn(rows):
    scores, truth = zip(*rows, strict=True)
    assume(len(set(truth)) == 2 and max(scores) > 0)
    assert roc_loss(scores, truth) == pytest.approx(1 - roc_auc_score(truth, scores))
    said = [score > 0 for score in scores]
    matrix = Confusion.of([(*pair, 1) for pair in zip(said, truth, strict=True)], {True})
    expected = precision_recall_fscore_support(truth, said, beta=0.5, average="binary")[:3]
    assert (matrix.precision, matrix.recall, matrix.f_score(0.5)) == pytest.approx(expected)


def test_spam_tied_with_the_threshold_is_missed():
    scores, truth = [1, 2, 3, 4, 3, 4, 5, math.inf], [False] * 4 + [True] * 4
    assert [missed_at(scores, truth, loss) for loss in (0, 0.25, 0.5)] == [0.5, 0.25, 0]
    lost, missed = roc_curve(scores, truth)
    assert (list(lost), list(missed)) == ([1, 0.75, 0.5, 0.25, 0, 0], [0, 0, 0, 0.25, 0.5, 0.75])


def test_no_data_is_not_zero():
    assert all(map(math.isnan, [Confusion().recall, Confusion().f_score(), roc_loss([1], [True])]))
