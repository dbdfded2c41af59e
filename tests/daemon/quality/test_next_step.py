"""What a site with no reviewer is told: its next step, its figures, and how firm they are."""

import json
import time

import pytest

from hamsift.core.ids import DAY, HOUR, minute
from hamsift.core.message import Envelope
from hamsift.core.report import Rank, Reference, Report, Source
from hamsift.quality import reviews, tallies
from hamsift.quality.claims import BudgetStanding, budget_standing
from hamsift.quality.next_step import Step, next_step
from hamsift.quality.threshold import calibrate
from hamsift.quality.timeline import timeline_over
from hamsift.quality.windows import by_window
from hamsift_filters import read_mail
from hamsift_filters.features.kinds import MessageKind
from hamsift_filters.quality import Cell
from hamsift_filters.quality.bands import EDGES
from hamsift_filters.quality.outlook import Hold, Outlook
from tests.support.commands import run_command
from tests.support.mail import mail
from tests.support.scratch import on_sqlite


def advice(scratch):
    return next_step(scratch.view(), by_window(scratch.view()))


def tally(scratch, cells, ago=0, kind=None):
    with scratch.learner.db.writing():
        at = minute(scratch.now - ago)
        tallies.add(scratch.learner.db, {(at, cell, kind): n for cell, n in cells.items()})


@on_sqlite
@pytest.mark.parametrize(
    ("taught", "step"),
    [
        ((), Step.TEACH),
        (("spam",), Step.TEACH_HAM),
        (("ham",), Step.TEACH_SPAM),
        (("spam", "ham"), Step.NONE),
    ],
)
def test_the_missing_lessons_come_first(scratch, taught, step):
    assert advice(scratch.train(labels=taught)).step is step


@on_sqlite
def test_a_site_of_texts_is_not_told_to_route_mail(scratch):
    scratch.train(labels=("spam",)).deliver("ham", 100)
    assert "outgoing" in advice(scratch).action
    scratch.learner.db.run("UPDATE verdicts SET inlet = 'amqp'")
    assert "--table" in advice(scratch).action


@on_sqlite
def test_silence_is_named_after_a_day_and_until_a_report_comes(scratch):
    scratch.configure(thresholds__spam=0.9999999999999, audit__daily_budget=0).train()
    given = [scratch.deliver(label, seed) for seed in range(100, 210) for label in ("spam", "ham")]
    calibrate(scratch.learner)
    assert advice(scratch).step is Step.NONE
    scratch.now += DAY + HOUR
    assert advice(scratch).step is Step.CONNECT_REPORTS
    scratch.report(given[0], "spam", "ana")
    assert advice(scratch).step is Step.NONE


@on_sqlite
def test_unused_sender_checks_are_named(scratch):
    scratch.train()
    for seed in range(100, 112):
        raw = b"Authentication-Results: mx.site.test; spf=pass\r\n" + mail("ham", seed)
        scratch.deliver_excerpt(read_mail(raw), Envelope(client_address="192.0.2.1"))
    assert advice(scratch).step is Step.NAME_SERVER
    assert advice(scratch.restart(model__authserv_id="mx.site.test")).step is Step.NONE


@on_sqlite
@pytest.mark.parametrize(
    ("ham", "rescued", "standing", "step"),
    [
        (5, 0, BudgetStanding.UNCLEAR, Step.NONE),
        (5000, 0, BudgetStanding.WITHIN, Step.NONE),
        (1000, 20, BudgetStanding.OVER, Step.STOP_LOSING_HAM),
    ],
)
def test_the_budget_is_judged_by_the_interval(scratch, ham, rescued, standing, step):
    scratch.configure(thresholds__spam=None).train()
    tally(scratch, {Cell("ham", -1): ham, Cell("spam", 1, "ham", True): rescued})
    assert budget_standing(scratch.quality("7d").figures["ham_loss"], 0.003) is standing
    assert advice(scratch).step is step


@on_sqlite
@pytest.mark.parametrize(
    ("ham", "junked", "rescued", "said"),
    [
        (1000, 500, 2, "may have been over"),
        (1000, 500, 20, "was over"),
        (10_000, 0, 45, "was over"),
    ],
)
def test_lost_ham_is_stated_only_as_firmly_as_it_is_known(scratch, ham, junked, rescued, said):
    scratch.configure(thresholds__spam=None).train()
    tally(scratch, {Cell("ham", -1): ham, Cell("spam", 1, "ham", True): rescued})
    tally(scratch, {Cell("spam", 1): junked})
    assert f"lost ham {said} the budget" in advice(scratch).problem


@on_sqlite
def test_much_mail_does_not_hide_the_loss_of_texts(scratch):
    scratch.configure(thresholds__spam=None).train()
    tally(scratch, {Cell("ham", -1): 50_000}, kind=MessageKind.MAIL)
    texts = {Cell("ham", -1): 300, Cell("spam", 1, "ham", True): 20}
    tally(scratch, texts, kind=MessageKind.TEXT)
    step, problem, action = advice(scratch)
    assert step is Step.STOP_LOSING_HAM
    assert "This concerns texts" in problem
    assert "--table" in action


@on_sqlite
@pytest.mark.parametrize(("missed", "step"), [(20, Step.NONE), (200, Step.CATCH_MORE_SPAM)])
def test_steadily_low_recall_is_named(scratch, missed, step):
    tally(scratch.train(), {Cell("spam", 1): 500, Cell("ham", -1, "spam", True): missed})
    assert advice(scratch).step is step


@on_sqlite
def test_a_ready_site_with_no_traffic_is_told_so(scratch):
    assert "No message has been judged" in advice(scratch.train()).problem


@on_sqlite
def test_a_slot_is_graded_on_its_own_hours(scratch):
    scratch.now = scratch.now // DAY * DAY + 2 * HOUR
    tally(scratch, {Cell("spam", 1): 100}, ago=3 * HOUR)
    tally(scratch, {Cell("spam", 1): 60, Cell("ham", -1, "spam", True): 40})
    slots = timeline_over(scratch.view(), 30 * DAY, DAY).slots
    assert [slot.quality.estimated.recall for slot in slots] == [1, pytest.approx(0.6)]


@on_sqlite
def test_a_fall_in_recall_is_named(scratch):
    tally(scratch.train(), {Cell("spam", 1): 9800, Cell("ham", -1, "spam", True): 200}, 2 * DAY)
    assert advice(scratch).step is Step.NONE
    tally(scratch, {Cell("spam", 1): 300, Cell("ham", -1, "spam", True): 200})
    assert advice(scratch).step is Step.TEACH_NEW_SPAM


@on_sqlite
def test_each_label_shares_the_hidden_mistakes(scratch):
    scratch.train()
    cells = {Cell("spam", 1): 300, Cell("ham", -1): 900, Cell("ham", -1, "spam", True): 200}
    tally(scratch, cells | {Cell("unsure", -1): 50})
    week = scratch.quality("7d")
    spam = week.bases_of("spam")
    assert spam["estimated"].recall == pytest.approx(week.estimated.recall)
    assert spam["estimated"].recall < 300 / 500
    assert week.bases_of("ham")["estimated"].total == pytest.approx(1450)


@pytest.mark.parametrize(
    ("found", "budget", "hold"),
    [(0, 0.01, Hold.START), (99, 0.01, None), (99, 0.5, Hold.EVEN_ODDS)],
)
def test_what_holds_a_threshold_is_named(found, budget, hold):
    ham_above = [min(1, 0.1 * 2.0**-edge) for edge in EDGES]
    assert Outlook(ham_above_at_worst=ham_above, junk_found=found).hold(budget) is hold


def test_a_moderators_decision_gives_its_draw_back(scratch):
    scratch.restart(audit__daily_budget=1e6).train()
    db, start = scratch.learner.db, scratch.now
    moderated, reviewed, _ = (scratch.deliver("ham", seed) for seed in range(100, 103))
    scratch.learner.learn([Report("ham", Source.API, Reference(moderated.id), rank=Rank.REVIEWER)])
    scratch.report(reviewed, "ham", rank=Rank.REVIEWER)
    assert (reviews.count(db), reviews.queued_since(db, start)[0]) == (1, 2)
    assert reviews.moderated_since(db, start).total() == 1


@on_sqlite
def test_stats_leads_with_the_estimate_and_says_how_old_it_is(scratch):
    scratch.now = time.time() - HOUR
    scratch.configure(thresholds__spam=None).train()
    given = [scratch.deliver("ham", seed) for seed in range(100, 105)]
    calibrate(scratch.learner)
    scratch.report(given[0], "ham", "ana")
    printed = run_command(scratch.settings(), "stats").out
    assert "Next step: Ham has been learned from under 10 domains" in printed
    assert "too early to tell" in printed
    assert "are as of" in printed
    assert "only the 1 messages that people labelled in 30 days, 0 of them mistakes" in printed
    said = json.loads(run_command(scratch.settings(), "stats", "--json").out)
    assert said["next_step"]["step"] == "teach_varied_ham"
    assert said["estimated"]["7d"]["ham_loss_interval"] == [0, 0]


@on_sqlite
def test_what_if_lists_todays_budget_once_before_there_is_evidence(scratch):
    printed = run_command(scratch.configure(thresholds__spam=None).settings(), "what-if").out
    rows = [line for line in printed.splitlines() if "0.3 %" in line]
    assert [row.split()[0] for row in rows] == ["today"]
