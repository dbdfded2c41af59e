"""`hamsift reporters`"""

from argparse import Namespace

from hamsift.cli.output import percent, print_json, print_table
from hamsift.cli.shared import open_core
from hamsift.engine.trust import standings
from hamsift.settings import Settings

HEADINGS = ["reporter", "reports", "confirmed", "overruled", "MAP", "ML", "next right", "weight"]


def run(args: Namespace, settings: Settings) -> None:
    everyone = standings(open_core(settings).db, settings)
    if args.json:
        for standing in everyone:
            print_json(standing)
        return
    hypotheses = " ".join(f"{hypothesis:g}" for hypothesis in settings.trust.hypotheses)
    rows = [
        [
            standing.name,
            *map(str, (standing.reports, standing.confirmed, standing.overruled)),
            percent(standing.most_probable, 0),
            "n/a" if standing.most_likely is None else percent(standing.most_likely, 0),
            percent(standing.predicted, 0),
            f"{standing.weight:g}",
            " ".join(f"{share:.2f}" for share in standing.posterior),
        ]
        for standing in everyone
    ]
    print_table([[*HEADINGS, f"posterior over {hypotheses}"], *rows])
