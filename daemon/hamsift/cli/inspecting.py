"""`hamsift stats`, `hamsift features` and `hamsift correct`: what the model knows."""

from argparse import Namespace
from dataclasses import asdict

from hamsift.cli.inputs import known_label
from hamsift.cli.output import percent, print_json, print_table, printable, readiness
from hamsift.domain.report import Reason
from hamsift.queries import lessons, status
from hamsift.queries.view import open_view
from hamsift.settings import Settings
from hamsift.system.errors import UserError
from hamsift_filters import Speller, WordTally, combinatorial_entropy, entropy


def stats(args: Namespace, settings: Settings) -> None:
    view = open_view(settings)
    model, stored = status.model_state(view.policy), status.verdict_count(view)
    matrices = [
        (window, basis, matrix)
        for window, quality in status.windows(view).items()
        for basis, matrix in quality.bases().items()
    ]
    if args.json:
        quality = [
            {"window": window, "basis": basis, "precision": m.precision, "recall": m.recall}
            | asdict(m)
            for window, basis, m in matrices
        ]
        state = {"model": model.kind, "ready": model.ready, "lessons_needed": model.lessons_needed}
        sizes = {"lessons": model.lessons, "features": model.features, "verdicts": stored}
        print_json({**state, **sizes, "quality": quality})
        return
    print_table(
        [
            ["Ledger", status.ledger_name(view)],
            ["Model", f"{model.kind}, {readiness(model.lessons_needed)}"],
            ["Lessons", ", ".join(f"{count} {label}" for label, count in model.lessons.items())],
            ["Features", str(model.features)],
            ["Verdicts", str(stored)],
        ]
    )
    print()
    print_table(
        [["window", "basis", "messages", "precision", "recall"]]
        + [
            [window, basis, f"{m.total:.0f}", percent(m.precision), percent(m.recall)]
            for window, basis, m in matrices
        ]
    )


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


def correct(args: Namespace, settings: Settings) -> None:
    taught = lessons.from_people(open_view(settings))
    speller = Speller.from_excerpts(excerpt for excerpt, _ in taught)
    for word in args.words:
        print(printable(speller.correct(word)))
