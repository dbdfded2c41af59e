"""One taught message with its reports, and what follows from them."""

from copy import copy

from hamsift.engine.report import Rank, Source
from hamsift.ledger.reports import MessageRow, ReportRow
from hamsift_filters.message import Excerpt
from hamsift_filters.quality import Audit, Cell


class Case:
    """Change `history`, then hand the case to `Edit.settle`."""

    def __init__(
        self, message: MessageRow, history: list[ReportRow], excerpt: Excerpt | None = None
    ) -> None:
        self._excerpt = excerpt
        self.message = message
        self.history = history
        self.stored = {report.id: copy(report) for report in history}
        """The reports as the ledger has them."""

    @property
    def excerpt(self) -> Excerpt:
        if self._excerpt is None:
            self._excerpt = Excerpt.from_bytes(self.message.excerpt)
        return self._excerpt

    def before(self) -> "Case":
        return Case(self.message, list(self.stored.values()))

    @property
    def lesson(self) -> ReportRow | None:
        """The report in force: the highest rank, then the latest."""
        heeded = (report for report in self.history if report.stands and report.weight > 0)
        return max(heeded, key=lambda report: (report.rank, report.id), default=None)

    @property
    def cell(self) -> Cell | None:
        """Where its verdict is tallied. Imports and self-teaching grade nothing."""
        message = self.message
        if message.said is None or message.stratum is None:
            return None
        user, reviewer = self._persons_label(Rank.USER), self._persons_label(Rank.REVIEWER)
        # People go looking for mistakes, so only the review queue's answers are a random sample.
        asked = any(report.stands and report.source == Source.REVIEW for report in self.history)
        audit = Audit.ANSWERED if message.drawn and asked else Audit(message.drawn or 0)
        reported = bool(user if audit is Audit.ANSWERED else user or reviewer)
        return Cell(message.said, message.stratum, reviewer or user, reported, audit)

    @property
    def review(self) -> ReportRow | None:
        standing = (r for r in reversed(self.history) if r.stands and r.rank == Rank.REVIEWER)
        return next(standing, None)

    def reviewed_reporters(self) -> dict[str, bool]:
        """Whether the review confirmed each user's last word on the message."""
        if not (review := self.review):
            return {}
        return {
            report.reporter: report.label == review.label
            for report in self.history
            if report.label and report.rank == Rank.USER and report.source != Source.IMPORT
            # Undoing a liar's reports afterwards must not clear their record.
            if report.withdrawn_at is None or report.withdrawn_at >= review.at
        }

    def _persons_label(self, rank: Rank) -> str:
        for report in reversed(self.history):
            graded = report.source != Source.IMPORT and report.stands and report.weight > 0
            if graded and report.rank == rank:
                return report.label or ""
        return ""
