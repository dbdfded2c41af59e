"""What each role may do. Every route names the one permission that it needs."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeVar, cast

from msgspec.structs import replace

from hamsift.access.bodies import without_bodies
from hamsift.core.acts import Act
from hamsift.core.report import Rank, Reach, Report

T = TypeVar("T")


class Permission(StrEnum):
    """Each value ends the sentence “This token may not …”."""

    READ_SCHEMAS = "read the API's schemas"
    SIGN_IN = "open the pages"
    SCORE = "have messages judged"
    REPORT = "send reports"
    REPORT_FOR_OTHERS = "report in another's name"
    CORRECT = "correct verdicts"
    REVIEW = "answer reviews"
    SEE_VERDICTS = "look up verdicts"
    SEE_FIGURES = "see the site's figures"
    SEE_LESSONS = "see lessons and reporters"
    SEE_LISTS = "see the lists"
    READ_BODIES = "read the bodies of messages"
    """This widens what a route shows. Reviewers have it, so no route may rest on it alone."""
    CHANGE_LISTS = "change the lists"
    LABEL_CAMPAIGNS = "label whole campaigns"
    UNDO = "take lessons back"
    ERASE = "erase messages"
    EXPORT = "export verdicts and lessons"
    CHECK_COUNTS = "check the counts"


class Role(StrEnum):
    CLIENT = "client"
    REVIEWER = "reviewer"
    HELPDESK = "helpdesk"
    ERASER = "eraser"
    ADMINISTRATOR = "administrator"


PERMISSIONS = {
    Role.CLIENT: {
        Permission.READ_SCHEMAS,
        Permission.SCORE,
        Permission.REPORT,
        Permission.REPORT_FOR_OTHERS,
    },
    Role.REVIEWER: {
        Permission.READ_SCHEMAS,
        Permission.SIGN_IN,
        Permission.REVIEW,
        Permission.READ_BODIES,
    },
    Role.HELPDESK: {
        Permission.READ_SCHEMAS,
        Permission.SIGN_IN,
        Permission.REPORT,
        Permission.CORRECT,
        Permission.SEE_VERDICTS,
        Permission.SEE_FIGURES,
        Permission.SEE_LESSONS,
        Permission.SEE_LISTS,
    },
    Role.ERASER: {Permission.READ_SCHEMAS, Permission.ERASE},
    Role.ADMINISTRATOR: set(Permission),
}


@dataclass(frozen=True, slots=True)
class Visitor:
    """A visitor is whoever has shown a token, to a page or to the API."""

    name: str
    """The name is empty for the two token files."""
    role: Role
    token_hash: str = field(repr=False)
    seat: str = ""
    """The seat tells apart people who share a token, so that each is given other reviews."""

    def may(self, permission: Permission) -> bool:
        return permission in PERMISSIONS[self.role]

    @property
    def act(self) -> Act:
        return Act(self.name or "(administrator)")

    def refusal(self, permission: Permission) -> str:
        return f"the role {self.role} may not {permission}"

    def shown(self, value: T) -> T:
        """Returns as much of a query's result as this visitor may see."""
        return value if self.may(Permission.READ_BODIES) else cast(T, without_bodies(value))

    def signed(self, report: Report) -> Report:
        """Puts the report in the token's name, unless the visitor passes on a user's report."""
        passed_on = report.rank is Rank.USER and self.may(Permission.REPORT_FOR_OTHERS)
        is_as_given = not self.name or (passed_on and report.reporter)
        reporter = report.reporter if is_as_given else self.name
        if self.role is Role.HELPDESK and report.reporter:
            # A helpdesk signs with its own name, so the name given is the user that it acts for.
            report = replace(report, about=replace(report.about, mailboxes=(report.reporter,)))
        return replace(
            report,
            reporter=reporter,
            signer=self.name,
            reach=self._reach,
            for_recipient=self.role is Role.HELPDESK,
        )

    @property
    def _reach(self) -> Reach:
        if self.may(Permission.UNDO):
            return Reach.ALL
        return Reach.USERS if self.may(Permission.REPORT_FOR_OTHERS) else Reach.OWN
