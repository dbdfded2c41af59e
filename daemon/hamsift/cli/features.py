"""`hamsift features`"""

from argparse import Namespace
from dataclasses import asdict

from hamsift.cli.output import print_json, print_table, printable
from hamsift.cli.shared import known_label, open_core, people_lessons
from hamsift.engine.report import Reason
from hamsift.errors import UserError
from hamsift.settings import Settings
from hamsift_filters import WordTally, combinatorial_entropy, entropy


def run(args: Namespace, settings: Settings) -> None:
    core = open_core(settings)
    labels = core.counts.model.spec.labels
    shown = [known_label(args.label, settings)] if args.label else labels
    if not set(shown) <= set(labels):
        raise UserError(Reason.UNKNOWN_LABEL)
    tally, counts = WordTally(labels), dict.fromkeys(labels, 0)
    for excerpt, label in people_lessons(core):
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
