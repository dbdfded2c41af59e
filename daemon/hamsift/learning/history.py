"""One taught message with its reports, and what follows from them."""

from copy import copy
from itertools import takewhile

from hamsift.domain.records import StoredMessage, StoredReport
from hamsift.domain.report import FORGET, Rank, Source
from hamsift_filters.quality import Audit, Cell


class History:
    """Change `reports`, which are oldest first, then hand it to `Transaction.save`."""

    def __init__(self, message: StoredMessage, reports: list[StoredReport]) -> None:
        self.message = message
        self.reports = reports
        self.stored = {report.id: copy(report) for report in reports}
        """The reports as the ledger has them."""

    def as_stored(self) -> "History":
        return History(self.message, list(self.stored.values()))

    @property
    def lesson(self) -> StoredReport | None:
        """The report that is in force."""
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

    def forget(self, request: StoredReport) -> None:
        """Withdraw the reports that the request reaches."""
        for report in self.within_reach(request.rank):
            report.withdrawn_at, report.withdrawn_by = request.at, request.id

    def within_reach(self, rank: int) -> list[StoredReport]:
        return [report for report in self.reports if report.gives_label and report.rank <= rank]

    def undo(self, report_id: int, now: float) -> None:
        """Withdraw a report for good. What it had made the filter forget comes back."""
        for report in self.reports:
            if report.id == report_id:
                report.withdrawn_at, report.withdrawn_by = report.withdrawn_at or now, None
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

    @property
    def cell(self) -> Cell | None:
        """Where its verdict is tallied. Imports and self-teaching grade nothing."""
        message = self.message
        if message.said is None or message.stratum is None:
            return None
        user, reviewer = self._persons_label(Rank.USER), self._persons_label(Rank.REVIEWER)
        # People go looking for mistakes, so only the review queue's answers are a random sample.
        asked = any(report.source == Source.REVIEW for report in self.standing(Rank.REVIEWER))
        audit = Audit.ANSWERED if message.drawn and asked else Audit(message.drawn or 0)
        reported = bool(user if audit is Audit.ANSWERED else user or reviewer)
        return Cell(message.said, message.stratum, reviewer or user, reported, audit)

    def reviewed_reporters(self) -> dict[str, bool]:
        """Whether the review confirmed each user's last label for the message."""
        if not (review := self.review):
            return {}
        return {
            report.reporter: report.label == review.label
            for report in self.reports
            if not report.disputed or report.label == review.label
            if report.label not in (None, FORGET)
            if report.rank == Rank.USER and report.source != Source.IMPORT
            # Undoing a liar's reports afterwards must not clear their record.
            if report.withdrawn_at is None or report.withdrawn_at >= review.at
        }

    def _persons_label(self, rank: Rank) -> str:
        for report in reversed(self.standing(rank)):
            if report.source != Source.IMPORT and report.weight > 0:
                return report.label or ""
        return ""
