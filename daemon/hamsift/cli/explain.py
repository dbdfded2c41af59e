"""`hamsift explain`"""

from argparse import Namespace

from hamsift.cli.output import local_time, print_json, print_table, printable
from hamsift.cli.shared import judge_for, open_core, readiness, reports_on, wait_for_verdict
from hamsift.engine.explanation import Explanation, explain
from hamsift.engine.lookup import find_message
from hamsift.engine.report import FORGET, Reason, Report, Source
from hamsift.errors import UserError
from hamsift.settings import Settings


def run(args: Namespace, settings: Settings) -> None:
    core = open_core(settings)
    judge = judge_for(core)
    for name, report in reports_on(args.target, Report(FORGET, Source.COMMAND), args, settings):
        wait_for_verdict(core, report)
        message = find_message(core.db, report)
        if isinstance(message, Reason):
            raise UserError(f"{name}: {message}")
        explanation = explain(core.db, judge, message)
        if args.json:
            print_json(explanation.as_json())
        else:
            _print(name, explanation, readiness(judge))


def _print(name: str, explanation: Explanation, model_state: str) -> None:
    excerpt, given, now = explanation.excerpt, explanation.given, explanation.now
    facts = [["Message", printable(name)]]
    for header in ("from", "subject"):
        if value := excerpt.header(header):
            facts.append([header.title(), printable(value)])
    if given:
        facts.append(["Judged", f"{given.label}, score {given.score:+.2f}, {local_time(given.at)}"])
    if lesson := explanation.lesson:
        facts.append(["Taught", f"as {lesson.label} by {lesson.reporter}, {local_time(lesson.at)}"])
    why = {"reported": " (as reported)", "untrained": f" (the model is {model_state})"}
    verdict = f"{now.label}, score {now.score:+.2f}, probability {now.probability:.4f}"
    print_table([*facts, ["Now", verdict + why.get(now.note, "")]])
    for side, sign in (("spam", 1), ("ham", -1)):
        if clues := [clue for clue in explanation.clues if clue.pull * sign > 0]:
            print(f"\nToward {side}:")
            print_table(
                [[f"  {c.pull:+.2f}", printable(c.field), printable(c.passage)] for c in clues]
            )
    if not explanation.clues:
        print("\nNothing in it has been learned yet.")
