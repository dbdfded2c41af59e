"""The one way in which the pages change something.

A form names the thing and the version that were on the screen. The change is made under the
ledger's lock, and only while that version is the latest. So a form that is sent twice acts once,
and one from an old tab is told who changed the thing since.
"""

import json
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple

import msgspec

from hamsift.access.roles import Visitor
from hamsift.core.acts import BY_COMMAND, BY_ITSELF, Act, ChangedError, Version, VersionReader
from hamsift.core.ids import digest
from hamsift.core.learning import lessons
from hamsift.core.report import Selection
from hamsift.service import Service
from hamsift.web import formats
from hamsift.web.exchange import FORM_BYTES, Fields, Page
from hamsift.web.notices import Notice

_WAYS_IN = {BY_COMMAND.by: "a command", BY_ITSELF.by: "hamsift", "(digest)": "its user"}
_DEEDS = {"": "took it away", "allow": "allowed it", "block": "blocked it"}


class Done(NamedTuple):
    """The browser returns to the page that the form was on, with its filters, or to `path`."""

    notice: Notice | None
    path: str = ""


class Question(NamedTuple):
    title: str
    button: str
    warnings: Sequence[str] = ()
    details: Sequence[str] = ()

    @property
    def mark(self) -> str:
        """The answer brings this mark back, and so agrees only to these very warnings."""
        return str(digest("\n".join(self.warnings)))

    def unless_answered(self, fields: Fields, **pinned: object) -> Page | None:
        """Asks, unless the visitor has just agreed to these very warnings.

        `pinned` fields fix what the question is about, and come back with the answer.
        """
        if fields.text("agreed") == self.mark:
            return None
        sent = {**fields.as_sent(), **pinned, "agreed": self.mark}
        return Page("question.html", {"question": self, "sent": sent})


async def as_shown(
    fields: Fields,
    visitor: Visitor,
    read_version: VersionReader,
    wanted: str,
    change: Callable[[Act], Awaitable[object]],
) -> Notice | None:
    """Makes a change that leaves the thing in the `wanted` state, or gives the notice of why not.

    If this visitor has already left it so, that is as good as doing it now.
    """
    try:
        await change(Act(visitor.act.by, fields.number("version", 0), read_version))
    except ChangedError as changed:
        found = changed.found
        if found.state != wanted or not is_visitor(found.by, visitor):
            return Notice(f"Nothing was changed, because {what_befell(found, visitor)}.", True)
    return None


async def take_back(
    service: Service, fields: Fields, visitor: Visitor, selection: Selection, what: str
) -> Page | Done:
    """Asks, and then undoes the lessons that the question counted, and none taught since."""
    selection = selection._replace(below=fields.number("below", 0) or None)
    if numbers := await service.read(lambda view: lessons.undoable_numbers(view, selection)):
        selection = selection._replace(below=selection.below or numbers[0] + 1)
        earlier = await service.read(partial(lessons.count_undone, selection=selection))
        effect = await service.read(lambda view: lessons.effect_of_undoing(view, numbers))
        amount = formats.count(len(numbers), "lesson")
        details = [
            f"The model has {_lessons(effect.before)} from people, "
            f"and would be left with {_lessons(effect.after)}.",
            "The filter unlearns what you take back, and any earlier report on the same message "
            "counts again. To restore a lesson, it must be taught again.",
        ]
        question = Question(
            f"Take back {amount} {what}?", f"Take back {amount}", unready(effect), details
        )
        pinned = {"below": selection.below, "count": len(numbers), "earlier": json.dumps(earlier)}
        if asking := question.unless_answered(fields, **pinned):
            return asking
        await service.undo(numbers, visitor.act)
    # What is undone now, less what was when the question was asked, needs no node's clock.
    undone = await service.read(partial(lessons.count_undone, selection=selection))
    undone -= Counter(fields.parsed("earlier", _amounts, longest=FORM_BYTES))
    return Done(_taken_back(undone, fields.number("count", 0), visitor))


def unready(effect: lessons.Effect) -> list[str]:
    """Gives the warning that is due before an undo, if any."""
    if not effect.disables:
        return []
    harm = "empties the model of all that people have taught it"
    return [
        f"This {harm if effect.empties else 'leaves the model unready'}. It needs "
        f"{effect.needed:,} ham and {effect.needed:,} spam. Until it has them again, it calls "
        "every message unsure and catches no junk."
    ]


def what_befell(found: Version, visitor: Visitor) -> str:
    if found.at is None:
        return "it has expired, or been purged"
    deed = _DEEDS.get(found.state, f"labelled it {found.state}")
    return f"{_name(found.by, visitor)} {deed} at {formats.moment(found.at)}"


def who(by: str | None) -> str:
    """A name in brackets is a way in, and stands for a token that has no name."""
    if not by:
        return "somebody"
    return _WAYS_IN.get(by, "an administrator") if by.startswith("(") else by


def is_visitor(by: str | None, visitor: Visitor) -> bool:
    return who(by) == who(visitor.act.by)


def _amounts(text: str) -> dict[str, int]:
    return msgspec.json.decode(text, type=dict[str, int])


def _name(by: str | None, visitor: Visitor) -> str:
    """Several people may hold admin.token, so only a named visitor is called "you"."""
    return "you" if visitor.name and by == visitor.name else who(by)


def _taken_back(undone: Counter[str], counted: int, visitor: Visitor) -> Notice:
    """Nothing was counted if no lesson was left to ask about, so then all undos are old ones."""
    others = {by: n for by, n in undone.items() if not (counted and is_visitor(by, visitor))}
    own = undone.total() - sum(others.values())
    sentences = [f"Took back {formats.count(own, 'lesson')}." if own else "Nothing was changed."]
    sentences += [
        f"{formats.count(count, 'lesson')} had already been taken back by {_name(by, visitor)}."
        for by, count in others.items()
    ]
    if counted > undone.total() or not undone:
        sentences.append(f"{'The rest' if undone else 'It'} had been undone, or had expired.")
    return Notice(" ".join(sentences), is_warning=not own)


def _lessons(amounts: Counter[str]) -> str:
    return f"{amounts['ham']:,} ham and {amounts['spam']:,} spam"
