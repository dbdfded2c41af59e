"""`hamsift train` and `hamsift report`"""

import heapq
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from tqdm import tqdm

from hamsift.cli import whole_server
from hamsift.cli.budget import expectation
from hamsift.cli.inputs import content_of, known_label, labelled_paths, references_in, warn_of
from hamsift.cli.output import print_json, printable, readiness, warn
from hamsift.content.reading import reference_to
from hamsift.domain.report import FORGET, Outcome, Rank, Report, Source
from hamsift.learning.learner import Learner
from hamsift.learning.lookup import content_name, wait_for_verdict
from hamsift.queries.view import View
from hamsift.settings import Settings
from hamsift.sources.mailboxes import Kind, Mail, count_messages, learnable, read_messages
from hamsift.sources.plan import Chosen
from hamsift.sources.roles import Role
from hamsift.sources.skipped import Skipped
from hamsift.system.errors import UserError

# A running daemon's reports wait for one batch at most.
BATCH = 200


class Stream(NamedTuple):
    label: str
    mails: Iterable[Mail]
    size: int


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
    sources, skipped = labelled_paths(args, settings), Skipped()
    if args.mailboxes is not None:
        if sources or args.kind != "mail":
            raise UserError("--mailboxes takes its labels from the folders; import the rest apart")
        _train_on_server(args, settings, skipped)
        return
    if args.dry_run or args.folder or args.per_user:
        raise UserError("--dry-run, --folder and --per-user need --mailboxes ROOT")
    if not sources:
        raise UserError(
            "train needs --spam PATH, --ham PATH, --label NAME PATH or --mailboxes ROOT"
        )
    streams = []
    for label, path in sources:
        if not (size := count_messages(path, args.kind)):
            warn(f"{path} holds no messages")
        streams.append(Stream(label, read_messages(path, args.kind), size))
    learner = _importer(settings)
    taught = _teach(learner, streams, args.kind, skipped)
    # A folder with no files is no fault: a nightly import of Junk often finds one.
    _conclude(learner, skipped, in_vain=bool(skipped) and not taught)


def _train_on_server(args: Namespace, settings: Settings, skipped: Skipped) -> None:
    plan = whole_server.make_plan(args, settings, skipped)
    if not plan.folders:
        warn_of(skipped)
        raise UserError(f"found no Maildir under {args.mailboxes}, so nothing was learned")
    if args.dry_run:
        whole_server.print_folders(plan)
    whole_server.print_totals(plan)
    if args.dry_run:
        warn_of(skipped)
        print("This is a dry run: nothing was learned or written.")
        return
    chosen = {role.value: plan.chosen(role) for role in (Role.SPAM, Role.HAM)}
    streams = [Stream(label, map(Chosen.read, each), len(each)) for label, each in chosen.items()]
    learner = _importer(settings)
    taught = _teach(learner, streams, "mail", skipped)
    sent = whole_server.remember_correspondents(learner, plan)
    print(f"sent: {sent} gave correspondents")
    _conclude(learner, skipped, in_vain=not (taught or sent))


def _importer(settings: Settings) -> Learner:
    learner = Learner(settings)
    if learner.impose_model():
        model = f"{settings.model.kind}, with the labels {', '.join(settings.label_names)}"
        warn(f"the ledger held another model, and is now retrained as {model}")
    return learner


def _teach(learner: Learner, streams: list[Stream], kind: Kind, skipped: Skipped) -> bool:
    """Prints the outcomes, and says whether there was any message."""
    outcomes: Counter[tuple[str, Outcome]] = Counter()
    conflicts: list[Report] = []
    imports = _first_label_wins(_interleaved(streams, kind, learner.settings, skipped), conflicts)
    total = sum(stream.size for stream in streams)
    with tqdm(total=total, unit=" messages", disable=None) as progress:
        while batch := list(islice(imports, BATCH)):
            outcomes.update((receipt.label, receipt.outcome) for receipt in learner.learn(batch))
            progress.update(len(batch))
    learner.snapshot(after_changes=BATCH)
    changed = any(outcome is not Outcome.UNCHANGED for _, outcome in outcomes)
    if changed or learner.lacks_held_out_scores():
        learner.hold_out()
    for label in dict.fromkeys(stream.label for stream in streams):
        counts = (f"{n} {outcome}" for outcome in Outcome if (n := outcomes[label, outcome]))
        print(f"{label}: {', '.join(counts) or 'nothing to learn'}")
    if conflicts:
        warn(f"{len(conflicts)} messages were given under two labels; each kept the first met")
    return bool(outcomes)


def _conclude(learner: Learner, skipped: Skipped, *, in_vain: bool) -> None:
    warn_of(skipped)
    if in_vain:
        raise UserError("nothing was learned, since all of it was left out")
    print(f"The model is {readiness(learner.policy.scorer.lessons_needed())}.")
    if learner.policy.scorer.is_ready():
        print(expectation(View(learner.db, learner.settings, learner.policy)))


def _interleaved(
    streams: list[Stream], kind: Kind, settings: Settings, skipped: Skipped
) -> Iterator[Report]:
    """Every source at the same pace, since a model learns best with both classes in view."""

    def paced(label: str, mails: Iterable[Mail], size: int) -> Iterator[tuple[float, Report]]:
        for number, mail in enumerate(learnable(mails, skipped)):
            about = reference_to(content_of(mail.raw, kind), settings)
            yield (number + 0.5) / max(size, 1), Report(label, Source.IMPORT, about)

    merged = heapq.merge(*(paced(*stream) for stream in streams), key=lambda entry: entry[0])
    return (each for _, each in merged)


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
