"""Says whether `model.authserv_id` names the server that checks the site's mail, and what would.

hamsift never takes up a name by itself, since a sender can write any name in a header.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hamsift.senders.servers import ENOUGH_MAILS, usual_server
from hamsift.setup.postfix_checkers import Checker

RECIPE = 'See "Authentication results" in the manual\'s page on Postfix.'
UNSET = "model.authserv_id is not set, so no sender can be proved or disproved."


class Concern(NamedTuple):
    text: str
    is_fault: bool = False


def concerns(named: str, checkers: Sequence[Checker], seen: Counter[str]) -> Iterator[Concern]:
    """`seen` counts recent mail from outside by the server whose results were kept."""
    named = named.lower()
    ours = [checker for checker in checkers if checker.server == named]
    if not named:
        yield Concern(f"{UNSET} {_suggestion(checkers, seen)}")
    elif seen.total() >= ENOUGH_MAILS and not seen[named]:
        remedy = (
            f"{ours[0].program} should write that name, so see that it runs before hamsift. If you "
            "have just set the name, restart hamsift and try again after the next mail."
            if ours
            else _suggestion(checkers, seen)
        )
        lack = f"none of the last {seen.total()} mails from outside has results by {named}."
        yield Concern(f"model.authserv_id is set, but {lack} {remedy}", is_fault=True)
    elif checkers and not ours and not seen[named]:
        doubt = f"model.authserv_id is {named}, which none of Postfix's checkers writes."
        yield Concern(f"{doubt} {_suggestion(checkers, seen)}")
    if len({checker.server for checker in checkers}) > 1:
        names = ", ".join(f"{checker.program} writes {checker.server}" for checker in checkers)
        yield Concern(f"hamsift believes one name, but {names}. Give them all the same name.")
    if (believed := _believed(named, checkers)) and not is_guarded(named, checkers):
        yield Concern(
            "Postfix does not remove Authentication-Results that come with a mail, so a sender "
            f"can add results in the name of {believed[0].server}. Run `hamsift setup postfix` "
            "again, and apply it.",
            is_fault=bool(named),
        )


def is_guarded(named: str, checkers: Sequence[Checker]) -> bool:
    believed = _believed(named, checkers)
    # One program is enough, but only for the services that call it.
    exposed = {checker.program for checker in believed if not checker.removes_forgeries}
    return any(checker.program not in exposed for checker in believed)


def _believed(named: str, checkers: Sequence[Checker]) -> list[Checker]:
    """Before a name is set, any checker may become the one."""
    return [checker for checker in checkers if not named or checker.server == named.lower()]


def _suggestion(checkers: Sequence[Checker], seen: Counter[str]) -> str:
    if checkers:
        return f"{checkers[0].program} checks mail for Postfix, so {_setting(checkers[0].server)}"
    if server := usual_server(seen):
        return (
            f"{seen[server]} of the last {seen.total()} mails from outside have results by one "
            f"server. A sender can write any name, so only if it is yours, {_setting(server)}"
        )
    return f"No server was found that checks the site's mail. {RECIPE}"


def _setting(server: str) -> str:
    return (
        f"put `authserv_id = {json.dumps(server)}` under [model], run `hamsift setup` again and "
        "apply it, and restart hamsift."
    )
