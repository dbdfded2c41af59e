"""`hamsift report`"""

from argparse import Namespace

from hamsift.cli.output import print_json, printable
from hamsift.cli.shared import known_label, open_core, reports_on, wait_for_verdict
from hamsift.engine.report import FORGET, Outcome, Rank, Report, Source
from hamsift.settings import Settings


def run(args: Namespace, settings: Settings) -> int:
    label = FORGET if args.label == FORGET else known_label(args.label, settings)
    rank = Rank.REVIEWER if args.reviewer else Rank.USER
    blank = Report(label, Source.COMMAND, args.reporter, rank)
    core, refused = open_core(settings), False
    for target in args.targets:
        for name, report in reports_on(target, blank, args, settings):
            wait_for_verdict(core, report)
            (receipt,) = core.learn([report])
            refused |= receipt.outcome is Outcome.REFUSED
            if args.json:
                print_json(receipt.as_json())
            else:
                print(f"{printable(name)}: {receipt}")
    core.snapshot(after_changes=1000)
    return int(refused)
