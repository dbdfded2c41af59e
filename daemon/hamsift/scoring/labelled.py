"""The campaigns that people have labelled, as each process holds them."""

from collections.abc import Sequence

from hamsift.domain.facts import CampaignLabel
from hamsift_filters.copies import Examples, sketch, unpack
from hamsift_filters.message import Excerpt


class LabelledCampaigns:
    def __init__(self, labels: Sequence[CampaignLabel]) -> None:
        latest_first = sorted(labels, key=lambda label: label.lesson, reverse=True)
        self._examples = Examples(unpack(b"".join(label.sketches for label in latest_first)))
        self._labels = [label for label in latest_first for _ in range(len(unpack(label.sketches)))]
        """Of each example."""

    def resembled_by(self, excerpts: Sequence[Excerpt]) -> list[tuple[CampaignLabel, ...]]:
        """For each message, the labels that have an example like it, the latest first."""
        return [
            tuple(dict.fromkeys(self._labels[place] for place in places)) if places else ()
            for places in self._examples.resembled_by(sketch(excerpts))
        ]
