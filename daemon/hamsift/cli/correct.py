"""`hamsift correct`"""

from argparse import Namespace

from hamsift.cli.output import printable
from hamsift.cli.shared import open_core, people_lessons
from hamsift.settings import Settings
from hamsift_filters import Speller


def run(args: Namespace, settings: Settings) -> None:
    speller = Speller.from_excerpts(excerpt for excerpt, _ in people_lessons(open_core(settings)))
    for word in args.words:
        print(printable(speller.correct(word)))
