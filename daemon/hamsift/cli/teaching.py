"""`hamsift train` and `hamsift report`"""

import heapq
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from tqdm import tqdm

from hamsift.cli.budget import expectation
from hamsift.cli.inputs import content_of, known_label, labelled_paths, references_in, warn_of
from hamsift.cli.output import print_json, printable, readiness, warn
from hamsift.content.reading import reference_to
from hamsift.domain.report import FORGET, Outcome, Rank, Report, Source
from hamsift.learning.learner import Learner
from hamsift.learning.lookup import content_name, wait_for_verdict
from hamsift.queries.view import View
from hamsift.settings import Settings
from hamsift.sources.mailboxes import Kind, count_messages, learnable, read_messages
from hamsift.sources.skipped import Skipped
from hamsift.system.errors import UserError

# A running daemon's reports wait for one batch at most.
BATCH = 200


def report(args: Namespace, settings: Settings) -> int:
    label = FORGET if args.label == FORGET else known_label(args.label, settings)
    rank = Rank.REVIEWER if args.reviewer else Rank.USER
    learner, refused = Learner(settings), False
    learner.open()
    skipped = Skipped()
    for target in args.targets:
        # What an earlier release learned can be forgotten, whatever it is.
        unfit = None if label == FORGET else skipped
        for name, about in references_in(target, args.kind, settings, unfit):
            wait_for_verdict(learner.db, about)
            (receipt,) = learner.learn([Report(label, Source.COMMAND, about, args.reporter, rank)])
            refused |= receipt.outcome is Outcome.REFUSED
            if args.json:
                print_json(receipt.as_json())
            else:
                print(f"{printable(name)}: {receipt}")
    learner.snapshot()
    warn_of(skipped)
    return int(refused or bool(skipped))


def train(args: Namespace, settings: Settings) -> None:
    sources = labelled_paths(args, settings)
    if not sources:
        raise UserError("train needs --spam PATH, --ham PATH or --label NAME PATH")
    sizes = [count_messages(path, args.kind) for _, path in sources]
    for (_, path), size in zip(sources, sizes, strict=True):
        if not size:
            warn(f"{path} holds no messages")
    learner, skipped = _importer(settings), Skipped()
    imports = _interleaved(sources, sizes, args.kind, settings, skipped)
    taught = _teach(learner, imports, sum(sizes), list(dict(sources)))
    warn_of(skipped)
    # A folder with no files is no fault: a nightly import of Junk often finds one.
    if skipped and not taught:
        raise UserError("nothing was learned, since all of it was skipped")
    _print_readiness(learner)


def _importer(settings: Settings) -> Learner:
    learner = Learner(settings)
    if learner.impose_model():
        model = f"{settings.model.kind}, with the labels {', '.join(settings.label_names)}"
        warn(f"the ledger held another model, and is now retrained as {model}")
    return learner


def _teach(learner: Learner, imports: Iterator[Report], total: int, labels: list[str]) -> bool:
    """Prints the outcomes, and says whether there was any message."""
    outcomes: Counter[tuple[str, Outcome]] = Counter()
    conflicts: list[Report] = []
    imports = _first_label_wins(imports, conflicts)
    with tqdm(total=total, unit=" messages", disable=None) as progress:
        while batch := list(islice(imports, BATCH)):
            outcomes.update((receipt.label, receipt.outcome) for receipt in learner.learn(batch))
            progress.update(len(batch))
    learner.snapshot(after_changes=BATCH)
    changed = any(outcome is not Outcome.UNCHANGED for _, outcome in outcomes)
    if changed or learner.lacks_held_out_scores():
        learner.hold_out()
    for label in labels:
        counts = (f"{n} {outcome}" for outcome in Outcome if (n := outcomes[label, outcome]))
        print(f"{label}: {', '.join(counts) or 'nothing to learn'}")
    if conflicts:
        warn(f"{len(conflicts)} messages were given under two labels; each kept the first met")
    return bool(outcomes)


def _print_readiness(learner: Learner) -> None:
    print(f"The model is {readiness(learner.policy.scorer.lessons_needed())}.")
    if learner.policy.scorer.is_ready():
        print(expectation(View(learner.db, learner.settings, learner.policy)))


def _interleaved(
    sources: list[tuple[str, str]],
    sizes: list[int],
    kind: Kind,
    settings: Settings,
    skipped: Skipped,
) -> Iterator[Report]:
    """Every source at the same pace, since a model learns best with both classes in view."""

    def paced(label: str, path: str, size: int) -> Iterator[tuple[float, Report]]:
        for number, mail in enumerate(learnable(read_messages(path, kind), skipped)):
            about = reference_to(content_of(mail.raw, kind), settings)
            yield (number + 0.5) / max(size, 1), Report(label, Source.IMPORT, about)

    streams = (paced(*source, size) for source, size in zip(sources, sizes, strict=True))
    return (each for _, each in heapq.merge(*streams, key=lambda entry: entry[0]))


def _first_label_wins(imports: Iterator[Report], conflicts: list[Report]) -> Iterator[Report]:
    """Otherwise a message in two folders would be relearned at every import."""
    labels: dict[int, str] = {}
    for each in imports:
        assert each.about.excerpt
        identity = hash(each.about.verdict_id or content_name(each.about.excerpt))
        if labels.setdefault(identity, each.label) == each.label:
            yield each
        else:
            conflicts.append(each)
