"""`hamsift features` and `correct` show what the lessons say of words."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from hamsift.cli import flags
from hamsift.cli.inputs import known_label
from hamsift.cli.output import (
    print_json,
    print_table,
    printable,
)
from hamsift.core.learning import lessons
from hamsift.core.report import Reason
from hamsift.features import open_view
from hamsift.settings import Settings
from hamsift.system.errors import UserError
from hamsift_filters import Speller, WordTally, combinatorial_entropy, entropy


def declare_features(command: ArgumentParser) -> None:
    flags.runs(command, features, "--label spam --top 10")
    option = command.add_argument
    option(
        "--top",
        type=flags.within(int, 1),
        default=20,
        metavar="N",
        help="how many words for each label (default: %(default)s)",
    )
    option("--label", type=str.lower, help="only this label")
    flags.add_json(command)


def features(args: Namespace, settings: Settings) -> None:
    view = open_view(settings)
    labels = view.counts.model.spec.labels
    shown = [known_label(args.label, settings)] if args.label else labels
    if not set(shown) <= set(labels):
        raise UserError(Reason.UNKNOWN_LABEL)
    tally, counts = WordTally(labels), dict.fromkeys(labels, 0)
    for excerpt, label in lessons.from_people(view):
        tally.add(excerpt, label)
        counts[label] += 1
    if not any(counts.values()):
        raise UserError("nothing has been learned yet; run `hamsift train` first")
    sizes = list(counts.values())
    shannon, exact = entropy(sizes), combinatorial_entropy(sizes)
    best = {label: tally.most_informative(label, args.top) for label in shown}
    if args.json:
        words = {label: [asdict(word) for word in found] for label, found in best.items()}
        entropies = {"entropy": shannon, "combinatorial_entropy": exact}
        print_json({"lessons": counts, **entropies, "features": words})
        return
    print(f"Lessons: {', '.join(f'{count} {label}' for label, count in counts.items())}")
    print(f"Entropy of the label: {shannon:.3f} bits (Shannon), {exact:.3f} bits (combinatorial)")
    for label, found in best.items():
        print()
        rows = [[printable(w.word), f"{w.bits:.4f}", *map(str, w.counts)] for w in found]
        print_table([[f"for {label}", "bits", *(f"in {name}" for name in labels)], *rows])


def declare_correct(command: ArgumentParser) -> None:
    flags.runs(command, correct, "viagrra m0rtgage c-h-e-a-p")
    command.add_argument("words", nargs="+", metavar="WORD", help="a word that may be disguised")


def correct(args: Namespace, settings: Settings) -> None:
    taught = lessons.from_people(open_view(settings))
    speller = Speller.from_excerpts(excerpt for excerpt, _ in taught)
    for word in args.words:
        print(printable(speller.correct(word)))
