"""From a spec to a model."""

from hamsift_filters.models.base import Model, ModelSpec, Scoring
from hamsift_filters.models.weighted import WeightedModel


def create_model(spec: ModelSpec, scoring: Scoring) -> Model:
    """An empty model of the kind that the spec names."""
    return WeightedModel(spec, scoring)
