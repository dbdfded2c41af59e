"""`hamsift stats`"""

from argparse import Namespace
from dataclasses import asdict

from hamsift.cli.output import percent, print_json, print_table
from hamsift.cli.shared import open_core, readiness
from hamsift.engine.quality import quality_by_window
from hamsift.ledger import verdicts
from hamsift.settings import Settings


def run(args: Namespace, settings: Settings) -> None:
    core = open_core(settings)
    model, needed = core.counts.model, core.judge.lessons_needed()
    lessons = {label: core.counts.lessons[label] for label in model.spec.labels}
    stored = verdicts.count(core.db)
    matrices = [
        (window, basis, matrix)
        for window, quality in quality_by_window(core.db, settings, core.clock()).items()
        for basis, matrix in quality.bases().items()
    ]
    if args.json:
        quality = [
            {"window": window, "basis": basis, "precision": m.precision, "recall": m.recall}
            | asdict(m)
            for window, basis, m in matrices
        ]
        state = {"model": model.spec.kind, "ready": not any(needed.values())}
        sizes = {"lessons": lessons, "features": model.feature_count(), "verdicts": stored}
        print_json({**state, "lessons_needed": needed, **sizes, "quality": quality})
        return
    print_table(
        [
            ["Ledger", core.db.name],
            ["Model", f"{model.spec.kind}, {readiness(core.judge)}"],
            ["Lessons", ", ".join(f"{count} {label}" for label, count in lessons.items())],
            ["Features", str(model.feature_count())],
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
