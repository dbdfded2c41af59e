"""`hamsift train`"""

import heapq
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from tqdm import tqdm

from hamsift.cli.output import warn
from hamsift.cli.shared import labelled_paths, open_core, readiness, report_on
from hamsift.engine.report import Outcome, Report, Source
from hamsift.errors import UserError
from hamsift.mailboxes import count_messages, read_messages
from hamsift.settings import Settings

# A running daemon's reports wait for one batch at most.
BATCH = 200


def run(args: Namespace, settings: Settings) -> None:
    sources = labelled_paths(args, settings)
    if not sources:
        raise UserError("train needs --spam PATH, --ham PATH or --label NAME PATH")
    sizes = [count_messages(path, args.kind) for _, path in sources]
    for (_, path), size in zip(sources, sizes, strict=True):
        if not size:
            warn(f"{path} holds no messages")
    core = open_core(settings, impose_model=True)
    outcomes: Counter[tuple[str, Outcome]] = Counter()
    conflicts: list[Report] = []
    reports = _first_label_wins(_interleaved(sources, sizes, args.kind, settings), conflicts)
    with tqdm(total=sum(sizes), unit=" messages", disable=None) as progress:
        while batch := list(islice(reports, BATCH)):
            outcomes.update((receipt.label, receipt.outcome) for receipt in core.learn(batch))
            progress.update(len(batch))
    core.snapshot(after_changes=BATCH)
    for label in dict(sources):
        counts = (f"{n} {outcome}" for outcome in Outcome if (n := outcomes[label, outcome]))
        print(f"{label}: {', '.join(counts) or 'nothing to learn'}")
    if conflicts:
        warn(f"{len(conflicts)} messages were given under two labels; each kept the first met")
    print(f"The model is {readiness(core.judge)}.")


def _interleaved(
    sources: list[tuple[str, str]], sizes: list[int], kind: str, settings: Settings
) -> Iterator[Report]:
    """Every source at the same pace, since a model learns best with both classes in view."""

    def paced(label: str, path: str, size: int) -> Iterator[tuple[float, Report]]:
        blank = Report(label, Source.IMPORT)
        for number, mail in enumerate(read_messages(path, kind)):  # type: ignore[arg-type]
            yield (number + 0.5) / max(size, 1), report_on(mail.raw, blank, kind, settings)

    streams = (paced(*source, size) for source, size in zip(sources, sizes, strict=True))
    return (report for _, report in heapq.merge(*streams, key=lambda entry: entry[0]))


def _first_label_wins(reports: Iterator[Report], conflicts: list[Report]) -> Iterator[Report]:
    """Otherwise a message in two folders would be relearned at every import."""
    labels: dict[int, str] = {}
    for report in reports:
        assert report.excerpt
        identity = hash(report.verdict_id or report.excerpt)
        if labels.setdefault(identity, report.label) == report.label:
            yield report
        else:
            conflicts.append(report)
