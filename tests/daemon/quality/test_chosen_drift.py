"""The threshold that chosen labels gave follows the model as reports change its scores."""

import random
from statistics import mean

from hamsift.core.ids import HOUR
from hamsift.core.report import Rank, Reference, Report, Source
from hamsift.quality.threshold import calibrate, hold_out
from hamsift_filters import read_text
from tests.support.scratch import on_sqlite

WORDS = {name: [f"{name}{a}{b}" for a in "abcdefghij" for b in "klmnopqrst"] for name in "hsx"}


def comment(chance, kinds):
    return read_text(" ".join(chance.choice(WORDS[kind]) for kind in kinds))


@on_sqlite
def test_reports_of_spam_alone_do_not_make_the_filter_lose_ham(scratch):
    """The missed spam shares its wording with ham, which nobody reports or rescues."""
    chance, usual = random.Random(1), {"ham": "hhxxxx", "spam": "sssssx"}
    learner = scratch.configure(thresholds__spam=None, thresholds__ham_loss=0.01).learner
    pool = [(label, comment(chance, usual[label])) for _ in range(200) for label in usual]
    learner.learn(
        [
            Report(label, Source.CHOSEN, Reference(excerpt=excerpt), rank=Rank.REVIEWER)
            for label, excerpt in pool[:100]
        ]
    )
    hold_out(learner, [excerpt for _, excerpt in pool])
    for _ in range(4):
        missed = [scratch.deliver_excerpt(comment(chance, "sxxxxx")) for _ in range(30)]
        for kinds in [*usual.values()] * 60:
            scratch.deliver_excerpt(comment(chance, kinds))
        for verdict in missed:
            scratch.report(verdict, "spam")
        scratch.now += 4 * HOUR
        calibrate(learner)

    learner.follow()
    lost, caught = (
        mean(learner.policy.judge(comment(chance, kinds)).junk for _ in range(300))
        for kinds in usual.values()
    )
    print(lost, caught)
    assert lost < 0.03
    assert caught > 0.8
