"""The mail that a benchmark runs on."""

import contextlib
import itertools
import shutil
from dataclasses import dataclass
from functools import cached_property

from hamsift.sources.mailboxes import read_index
from tests.bench.load import on_the_wire
from tests.support.site import Site

TRAINING = 10_000


@dataclass
class Corpus:
    name: str
    files: list
    """Labels and paths."""
    sent: int = 10_000
    """How many messages a run by SMTP sends."""
    rounds: int = 3

    @classmethod
    def from_index(cls, index):
        return cls(index.parent.name, [(label, path) for label, _, path in read_index(index)])

    @classmethod
    def from_folder(cls, folder):
        """Unlabelled, so the labels alternate: good for speed, and meaningless for accuracy."""
        paths = sorted(folder.absolute().iterdir())
        return cls(folder.name, list(zip(itertools.cycle(["spam", "ham"]), paths)))

    def __str__(self):
        size = sum(path.stat().st_size for _, path in self.files) / len(self.files)
        return f"{self.name}, {len(self.files):,} messages of {size:,.0f} bytes on average"

    @property
    def lessons(self):
        return self.files[: min(TRAINING, len(self.files) // 2)]

    def unseen(self, count):
        """Repeated if there are too few."""
        rest = itertools.cycle(self.files[len(self.lessons) :])
        return [path for _, path in itertools.islice(rest, count)]

    @cached_property
    def wires(self):
        return [on_the_wire(path.read_bytes()) for path in self.unseen(self.sent)]

    def training_arguments(self, folder):
        for number, (label, path) in enumerate(self.lessons):
            (folder / label).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / label / f"{number:06}")
        return ["--spam", folder / "spam", "--ham", folder / "ham"]

    @contextlib.contextmanager
    def trained_site(self, folder, kind="mail", settings=None):
        site = Site(folder / "site").set(settings or {})
        site.run("train", "--kind", kind, *self.training_arguments(folder / "lessons"))
        try:
            yield site
        finally:
            site.kill()
