"""One taught message with its reports, and what follows from them."""

from copy import copy
from itertools import takewhile

from hamsift.core.ledger.reports import about
from hamsift.core.records import StoredMessage, StoredReport
from hamsift.core.report import FORGET, Rank, Source
from hamsift.store.database import Database


class History:
    """Change `reports`, which are oldest first, then hand the history to `Transaction.save`."""

    def __init__(self, message: StoredMessage, reports: list[StoredReport]) -> None:
        self.message = message
        self.reports = reports
        self.stored = {report.id: copy(report) for report in reports}
        """These are the reports as the ledger has them."""

    @classmethod
    def read(cls, db: Database, message: StoredMessage) -> "History":
        return cls(message, about(db, message.id))

    def as_stored(self) -> "History":
        return History(self.message, list(self.stored.values()))

    @property
    def lesson(self) -> StoredReport | None:
        """The lesson is the report that is in force."""
        return next((report for report in self.reports if report.in_force), None)

    def rightful_lesson(self) -> StoredReport | None:
        """The highest rank's latest word gives the label.

        Of the reports that have agreed on it in a row, the weightiest is the lesson, so that
        agreement never weakens one.
        """
        heeded = [report for report in self.reports if report.gives_label and report.weight > 0]
        if not heeded:
            return None
        heeded.sort(key=lambda report: (report.rank, report.id), reverse=True)
        last_word = heeded[0].rank, heeded[0].label
        agreeing = takewhile(lambda report: (report.rank, report.label) == last_word, heeded)
        return max(agreeing, key=lambda report: report.weight)

    def standing(self, rank: int) -> list[StoredReport]:
        return [report for report in self.reports if report.gives_label and report.rank == rank]

    @property
    def review(self) -> StoredReport | None:
        reviews = self.standing(Rank.REVIEWER)
        return reviews[-1] if reviews else None

    @property
    def answer(self) -> StoredReport | None:
        """The answer is what a recipient said when they were asked about the message."""
        answers = [
            report
            for report in self.reports
            if report.source == Source.ANSWER and report.gives_label and report.weight > 0
        ]
        return max(answers, key=lambda report: (report.rank, report.id), default=None)

    def forget(self, request: StoredReport) -> None:
        """Withdraw the reports that the request reaches."""
        for report in self.within_reach(request.rank):
            report.withdrawn_at, report.withdrawn_by = request.at, request.id

    def within_reach(self, rank: int) -> list[StoredReport]:
        return [report for report in self.reports if report.gives_label and report.rank <= rank]

    def undo(self, report_id: int, now: float, by: str | None = None) -> None:
        """Withdraw a report for good. What it had made the filter forget comes back."""
        for report in self.reports:
            if report.id == report_id and report.is_undoable:
                report.withdrawn_at, report.withdrawn_by = report.withdrawn_at or now, None
                report.undone_at, report.undone_by = now, by
        for report in self.reports:
            if report.withdrawn_by == report_id:
                request = self._later_request_to_forget(report)
                report.withdrawn_at = request.at if request else None
                report.withdrawn_by = request.id if request else None

    def _later_request_to_forget(self, earlier: StoredReport) -> StoredReport | None:
        for report in self.reports:
            heeded = report.label == FORGET and report.stands and report.weight > 0
            if heeded and report.id > earlier.id and report.rank >= earlier.rank:
                return report
        return None
