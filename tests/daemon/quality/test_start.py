"""Where the threshold starts after an import that is narrow or has the wrong label."""

from statistics import mean

import pytest

from hamsift.cli.output import expectation
from hamsift.core.ids import HOUR
from hamsift.core.report import Reference, Report, Source
from hamsift.quality.next_step import Step, next_step
from hamsift.quality.threshold import hold_out
from hamsift.quality.windows import by_window
from hamsift_filters import read_mail, read_text
from tests.support.mail import mail, muddled
from tests.support.scratch import on_sqlite

pytestmark = on_sqlite


def mail_from(domain, label, seed):
    raw = mail(label, seed, body=muddled(label, seed))
    return read_mail(raw.replace(f"@{label}.example".encode(), f"@{domain}".encode()))


def teach(scratch, label, excerpts, source=Source.IMPORT):
    scratch.learner.learn([Report(label, source, Reference(excerpt=each)) for each in excerpts])


def junked(scratch, excerpts):
    return mean(scratch.learner.policy.judge(each).junk for each in excerpts)


def test_little_is_junked_until_ham_has_come_from_enough_domains(scratch):
    def step():
        return next_step(scratch.view(), by_window(scratch.view())).step

    scratch.configure(thresholds__spam=None)
    spam = [mail_from(f"shop{n}.test", "spam", n) for n in range(200)]
    teach(scratch, "spam", spam[:120])
    teach(scratch, "ham", [mail_from(f"host{n}.news.test", "ham", n) for n in range(60)])
    hold_out(scratch.learner)
    at_first = junked(scratch, spam[120:])
    assert at_first < 0.2
    assert step() is Step.TEACH_VARIED_HAM
    assert "under 10 domains" in expectation(scratch.view())

    friends = [mail_from(f"friend{n}.test", "ham", 100 + n) for n in range(10)]
    teach(scratch, "ham", friends, Source.API)
    scratch.now += HOUR
    scratch.upkeep()
    assert junked(scratch, spam[120:]) > at_first + 0.2
    assert step() is Step.NONE


@pytest.mark.parametrize("mislabelled", [150, 400])
def test_ham_that_is_imported_as_spam_does_not_get_other_ham_junked(scratch, mislabelled):
    ham = [read_text(muddled("ham", 1000 + n)) for n in range(mislabelled + 200)]
    scratch.configure(thresholds__spam=None).import_texts(150)
    teach(scratch, "spam", ham[:mislabelled])
    hold_out(scratch.learner)
    assert junked(scratch, ham[mislabelled:]) < 0.05
