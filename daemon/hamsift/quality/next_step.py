"""The one thing that would help the site most."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from hamsift.core.message import MAIL_PATH
from hamsift.core.view import View
from hamsift.quality.claims import Figure, Finding, compare
from hamsift.quality.threshold import calibration_in
from hamsift.quality.windows import Quality, by_window, kinds_apart
from hamsift.senders import servers
from hamsift_filters.features.kinds import MessageKind
from hamsift_filters.quality.start import ENOUGH_DOMAINS

# The alerts on lost ham and on low or falling recall use the same limits.
TIMES_BUDGET, LEAST_LOST = 2, 3
LEAST_RECALL, LEAST_FALL, LEAST_JUNK = 0.9, 0.05, 100
# Silence means something once this many verdicts are a day old.
LEAST_UNREPORTED = 200


class Step(StrEnum):
    """The steps are in order of urgency, and are the values of a metric's label."""

    TEACH = "teach"
    TEACH_HAM = "teach_ham"
    TEACH_SPAM = "teach_spam"
    STOP_LOSING_HAM = "stop_losing_ham"
    CONNECT_REPORTS = "connect_reports"
    TEACH_VARIED_HAM = "teach_varied_ham"
    TEACH_NEW_SPAM = "teach_new_spam"
    CATCH_MORE_SPAM = "catch_more_spam"
    NAME_SERVER = "name_server"
    NONE = "none"


class Advice(NamedTuple):
    step: Step
    problem: str
    action: str
    """Backticks mark the commands and settings in it."""


class _Need(NamedTuple):
    step: Step
    is_sure: bool = True
    """A need that the intervals leave open is still named, but only as a possibility."""
    kind: MessageKind | None = None


NARROW_HAM = (
    f"Ham has been learned from under {ENOUGH_DOMAINS} domains, so other senders' ham may look "
    "like spam, and the threshold is kept high."
)
_PROBLEMS = {
    Step.TEACH: "Too little ham and spam have been learned.",
    Step.TEACH_HAM: "Too little ham has been learned.",
    Step.TEACH_SPAM: "Too little spam has been learned.",
    Step.STOP_LOSING_HAM: "In the last 7 days, lost ham {was} over the budget.",
    Step.CONNECT_REPORTS: "Messages flow, but no reports arrive.",
    Step.TEACH_VARIED_HAM: NARROW_HAM,
    Step.TEACH_NEW_SPAM: "In the last day, the share of spam caught {was} lower than the month's.",
    Step.CATCH_MORE_SPAM: "In the last 7 days, under 90 % of the spam was caught.",
    Step.NAME_SERVER: "Mail carries a server's sender checks, but they are not used.",
    Step.NONE: "Nothing is known to need attention.",
}
_IDLE = Advice(
    Step.NONE,
    "No message has been judged in the last 7 days.",
    "Send some through the filter. `hamsift check --live` tests the way in.",
)
_ONLY_FOR = {MessageKind.MAIL: " This concerns mail.", MessageKind.TEXT: " This concerns texts."}
_UNREPORTED = "Without reports the filter learns no new spam, and a budget's threshold stays high."
_TRADE = "To see what another threshold would catch, run `hamsift what-if`."
_FOR_MAIL = {
    Step.TEACH: "Import some with `hamsift train --spam PATH --ham PATH`, or texts with `--table`.",
    Step.TEACH_HAM: "Route outgoing mail through `outgoing.listen`, so that answered mail is "
    "learned, or import some with `hamsift train --ham PATH`.",
    Step.TEACH_SPAM: "Have users report spam, set `feedback.trap_addresses`, or import some with "
    "`hamsift train --spam PATH`.",
    Step.STOP_LOSING_HAM: "It may be a new kind of ham. Look through the junked mail, and import "
    "more of the kind that is lost with `hamsift train --ham PATH`.",
    Step.CONNECT_REPORTS: f"{_UNREPORTED} Run `hamsift check --live`, and tell users "
    "how to report.",
    Step.TEACH_VARIED_HAM: "Import a whole inbox with `hamsift train --ham PATH`, or route "
    "outgoing mail through `outgoing.listen`, so that answered mail is learned.",
    Step.TEACH_NEW_SPAM: "It may be a new kind of spam. Find it with `hamsift campaigns --since "
    "24h` and label it, or report some of it. Check the lessons for a bad reporter too.",
    Step.CATCH_MORE_SPAM: "Have users report what it misses, or import recent spam with `hamsift "
    f"train --spam PATH`. {_TRADE}",
    Step.NAME_SERVER: "Set `model.authserv_id`, so that senders can be proved and forgeries "
    "junked. `hamsift check --live` suggests the name.",
    Step.NONE: "",
}
_IMPORT_TEXTS = "Send moderators' decisions as reports, or run `hamsift train --table FILE`."
_FOR_TEXTS = _FOR_MAIL | {
    Step.TEACH: _IMPORT_TEXTS,
    Step.TEACH_HAM: _IMPORT_TEXTS,
    Step.TEACH_SPAM: _IMPORT_TEXTS,
    Step.CATCH_MORE_SPAM: f"{_IMPORT_TEXTS} {_TRADE}",
    Step.STOP_LOSING_HAM: "It may be a new kind of ham. Look through the junked messages, and "
    "import more of the kind that is lost with `hamsift train --table FILE`.",
    Step.CONNECT_REPORTS: f"{_UNREPORTED} Send users' flags and moderators' decisions to "
    "`POST /v1/feedback` or to the feedback queue.",
}


def next_step(view: View, windows: Mapping[str, Quality]) -> Advice:
    """Mail and texts are looked at apart, so that neither hides the other's trouble."""
    needs = list(_needs_of_site(view))
    apart = {kind: by_window(view, kind) for kind in kinds_apart(view)}
    for kind, own in apart.items() or [(None, windows)]:
        needs += [need._replace(kind=kind) for need in _needs_shown_by(own, view.policy.budget)]
    if not needs and not windows["7d"].recent:
        return _IDLE
    need = min(needs, key=_urgency, default=_Need(Step.NONE))
    problem = _PROBLEMS[need.step].format(was="was" if need.is_sure else "may have been")
    is_text = need.kind is MessageKind.TEXT if need.kind else _latest_is_text(view)
    action = (_FOR_TEXTS if is_text else _FOR_MAIL)[need.step]
    return Advice(need.step, problem + (_ONLY_FOR[need.kind] if need.kind else ""), action)


def is_held_by_narrow_ham(view: View) -> bool:
    """Says whether little mail may be junked because ham has come from few domains."""
    mail, budget = calibration_in(view.counts.known, MessageKind.MAIL), view.policy.budget
    if not (budget and mail.is_narrow):
        return False
    return not mail.outlook.junk_caught(mail.outlook.threshold(budget)) >= LEAST_RECALL


def _urgency(need: _Need) -> tuple[int, bool]:
    return list(Step).index(need.step), not need.is_sure


def _latest_is_text(view: View) -> bool:
    inlet = view.db.value("SELECT inlet FROM verdicts ORDER BY id DESC LIMIT 1")
    return bool(inlet) and inlet not in MAIL_PATH


def _needs_of_site(view: View) -> Iterator[_Need]:
    needed = view.policy.scorer.lessons_needed()
    if needed["ham"]:
        yield _Need(Step.TEACH if needed["spam"] else Step.TEACH_HAM)
    elif needed["spam"]:
        yield _Need(Step.TEACH_SPAM)
    elif is_held_by_narrow_ham(view):
        yield _Need(Step.TEACH_VARIED_HAM)
    is_named = view.settings.model.authserv_id
    if not is_named and servers.usual_server(servers.servers_seen(view.db, view.clock())):
        yield _Need(Step.NAME_SERVER)


def _needs_shown_by(windows: Mapping[str, Quality], budget: float | None) -> Iterator[_Need]:
    day, week, month = windows["24h"], windows["7d"], windows["30d"]
    if budget:
        lost = week.figures["ham_loss"]
        is_over = compare(lost, budget) is Finding.ABOVE
        is_many = week.estimated.matrix.false_positives >= LEAST_LOST or lost.interval[0] > budget
        if is_over or (is_many and lost.value > TIMES_BUDGET * budget):
            yield _Need(Step.STOP_LOSING_HAM, is_over)
    if _is_unreported(week, day) or _is_unreported(month, day):
        yield _Need(Step.CONNECT_REPORTS)
    caught, usual = day.figures["recall"], month.figures["recall"]
    if _fell(caught, usual):
        yield _Need(Step.TEACH_NEW_SPAM, compare(caught, usual) is Finding.BELOW)
    recall = week.figures["recall"]
    if recall.messages >= LEAST_JUNK and compare(recall, LEAST_RECALL) is Finding.BELOW:
        yield _Need(Step.CATCH_MORE_SPAM)


def _fell(caught: Figure, usual: Figure) -> bool:
    return caught.messages >= LEAST_JUNK and caught.interval[1] < usual.value - LEAST_FALL


def _is_unreported(window: Quality, day: Quality) -> bool:
    settled = window.recent.total() - day.recent.total()
    return settled >= LEAST_UNREPORTED and not any(cell.truth for cell in window.recent)
