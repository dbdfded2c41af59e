"""`hamsift score` and `explain` judge messages, and record nothing."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from itertools import islice

from hamsift.cli import flags
from hamsift.cli.inputs import messages_at, named_messages, read_stored, warn_of
from hamsift.cli.labelled import add_unlabelled_sources, unlabelled_table
from hamsift.cli.output import print_json, print_table, printable, readiness, warn
from hamsift.core.records import DAMAGED
from hamsift.core.report import Reason
from hamsift.core.times import format_moment
from hamsift.core.verdict import Note, PassedOver, Verdict
from hamsift.core.view import View, has_another_model
from hamsift.features import open_view, with_model_of_settings
from hamsift.search import wording
from hamsift.search.explanation import Explanation, explain_referenced
from hamsift.search.story import Said
from hamsift.settings import Settings
from hamsift.sources.mail import Mail
from hamsift.sources.skipped import DELETED, Skipped
from hamsift.system.errors import UserError
from hamsift_filters.models import Clue

BATCH = 64


def declare_score(command: ArgumentParser) -> None:
    flags.runs(
        command,
        score,
        "saved.eml ~/Maildir",
        "--kind text --json comment.txt",
        "--table comments.csv",
    )
    add_unlabelled_sources(command)
    flags.add_json(command)


def score(args: Namespace, settings: Settings) -> int:
    table, policy = unlabelled_table(args, settings), _view(settings).policy
    if not policy.scorer.is_ready():
        warn(f"the model is {readiness(policy.scorer.lessons_needed())}")
    unreadable: list[str] = []
    if table:
        rows = table.tables(args.table)
        messages = ((f"{row.path}:{row.line}", row.about.excerpt or DAMAGED) for row in rows)
    else:
        mails = read_stored(_mails(args, unreadable), args.kind, settings)
        messages = ((mail.name, excerpt) for mail, excerpt in mails)
    line = _json_line if args.json else _plain_line
    while batch := list(islice(messages, BATCH)):
        names, excerpts = zip(*batch, strict=True)
        verdicts = map(policy.decide, policy.scorer.opinions(excerpts))
        sys.stdout.write("".join(map(line, names, verdicts)))
    if table:
        warn_of(table.skipped)
    return 1 if unreadable or (table and table.has_bad_rows) else 0


def declare_explain(command: ArgumentParser) -> None:
    flags.runs(command, explain, "01a2b3c4d5e6f708192a3b4c5d6e7f80", "saved.eml")
    command.add_argument("target", metavar="ID|PATH", help=flags.TARGET_HELP)
    flags.add_message_id(command)
    flags.add_kind(command)
    flags.add_json(command)


def explain(args: Namespace, settings: Settings) -> None:
    view = _view(settings, sees_envelopes=True)
    for name, reference in named_messages([args.target], args, view):
        explanation = explain_referenced(view, reference)
        if isinstance(explanation, Reason):
            raise UserError(f"{name}: {explanation}")
        if args.json:
            print_json(explanation.as_json())
        else:
            _print_facts(name, explanation, readiness(view.policy.scorer.lessons_needed()))
            _print_reasons(explanation)


def _view(settings: Settings, *, sees_envelopes: bool = False) -> View:
    """Opens a view with the model that the settings name, without switching the ledger to it."""
    view = open_view(settings, sees_envelopes=sees_envelopes)
    if not has_another_model(view):
        return view
    warn("the ledger holds another model, so this run relearns; `hamsift retrain` makes it last")
    return with_model_of_settings(view)


def _mails(args: Namespace, unreadable: list[str]) -> Iterator[Mail]:
    flawed = Skipped()
    for path in args.paths:
        try:
            for mail in messages_at(path, args.kind):
                if mail.flaw not in ("", DELETED):
                    flawed.add(mail.name, mail.flaw)
                yield mail
        except UserError as error:
            warn(str(error))
            unreadable.append(path)
    warn_of(flawed, "scored, but would not learn")


def _plain_line(name: str, verdict: Verdict) -> str:
    label, score, probability = verdict.label, verdict.score, verdict.probability
    return f"{label:<6} {score:+7.2f} {probability:.4f} {printable(name)}\n"


def _json_line(name: str, verdict: Verdict) -> str:
    # The verdict is not stored, so it has no id that a report could name.
    return json.dumps({**verdict.as_json(), "id": None, "path": name}) + "\n"


def _print_facts(name: str, explanation: Explanation, model_state: str) -> None:
    excerpt, given, now = explanation.excerpt, explanation.given, explanation.now
    facts = [["Message", printable(name)]]
    for header in ("from", "subject"):
        if value := excerpt.header(header):
            facts.append([header.title(), printable(value)])
    if given:
        if given.envelope.sender is not None:
            sender, recipients = given.envelope.sender or "<>", ", ".join(given.envelope.recipients)
            facts.append(["Envelope", printable(f"{sender} to {recipients}")])
        for heading, value in (
            (
                "Client",
                " ".join(filter(None, (given.envelope.client_address, given.envelope.helo))),
            ),
            ("Queue id", given.envelope.queue_id),
            ("Came from", wording.INLETS.get(given.inlet, given.inlet)),
            ("Publisher", given.envelope.publisher),
            ("Its id", given.envelope.message_id),
        ):
            if value:
                facts.append([heading, printable(value)])
        against = (
            "" if given.threshold is None else f" against a threshold of {given.threshold:+.2f}"
        )
        score = f"score {given.score:+.2f}{against}"
        facts.append(["Judged", f"{given.label}, {score}, {format_moment(given.at)}"])
        if given.note:
            facts.append(["Rule", _rule(given.note, given.grounds)])
    facts += _not_applied("Not applied", explanation.passed_over)
    facts += _story(explanation)
    if lesson := explanation.lesson:
        facts.append(
            ["Taught", f"as {lesson.label} by {lesson.reporter}, {format_moment(lesson.at)}"]
        )
    grounds = f"the model is {model_state}" if now.note is Note.UNTRAINED else now.grounds
    why = f" ({_rule(now.note, grounds)})" if now.note else ""
    verdict = f"{now.label}, score {now.score:+.2f} against a threshold of {now.threshold:+.2f}"
    since = [each for each in now.passed_over if each not in explanation.passed_over]
    print_table([*facts, ["Now", verdict + why], *_not_applied("Not applied now", since)])


def _not_applied(heading: str, entries: Sequence[PassedOver]) -> list[list[str]]:
    return [[heading, printable(wording.not_applied(each))] for each in entries]


def _rule(note: str, grounds: str | None) -> str:
    name, grounds = wording.RULES[note].name, grounds or ""
    return printable(grounds if grounds.startswith(name) else f"{name}: {grounds}".rstrip(": "))


def _story(explanation: Explanation) -> Iterator[list[str]]:
    if said := explanation.decided_by:
        yield ["Decided by", _said(said)]
    if last := explanation.settled:
        yield ["Outcome", f"{last.outcome}, {format_moment(last.at)}"]
        if (count := len(explanation.attempts)) > 1:
            first = format_moment(explanation.attempts[0].at)
            yield ["Attempts", f"{count} since {first}; the outcome is that of {last.id}"]
    else:
        yield ["Outcome", "not known, since it has no stored verdict"]
    if explanation.campaign:
        yield ["Campaign", explanation.campaign]
    for each in explanation.reports:
        if each.about != explanation.name and each != said:
            yield ["A copy", _said(each)]


def _said(said: Said) -> str:
    report = said.report
    what = f"{printable(report.reporter)} reported {said.about} as {report.label}"
    return f"{what}, {format_moment(report.at)}{'' if report.stands else ', since withdrawn'}"


def _print_reasons(explanation: Explanation) -> None:
    then = explanation.clues_then
    if then is not None and then != explanation.clues:
        _print_clues(then, "At the time, toward")
    elif explanation.given and then is None:
        print("\nThe reasons at the time are no longer known. These are today's.")
    _print_clues(explanation.clues, "Toward")
    if not explanation.clues:
        print("\nNothing in it has been learned yet.")


def _print_clues(clues: list[Clue], heading: str) -> None:
    for side, sign in (("spam", 1), ("ham", -1)):
        if chosen := [clue for clue in clues if clue.pull * sign > 0]:
            print(f"\n{heading} {side}:")
            print_table([[f"  {c.pull:+.2f}", printable(str(wording.clue(c)))] for c in chosen])
