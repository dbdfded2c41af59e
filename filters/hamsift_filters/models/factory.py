"""From a spec to a model."""

from importlib import import_module

from hamsift_filters.models.base import Model, ModelKind, ModelSpec, Scoring

# Imported on use, so that a short command pays for one model only.
_CLASSES: dict[ModelKind, str] = {
    "weighted": "WeightedModel",
    "multinomial": "MultinomialModel",
    "bernoulli": "BernoulliModel",
}


def create_model(spec: ModelSpec, scoring: Scoring) -> Model:
    """An empty model of the kind that the spec names."""
    if spec.kind not in _CLASSES:
        raise ValueError(f"no model of kind {spec.kind!r}; the kinds are {', '.join(_CLASSES)}")
    module = import_module(f"hamsift_filters.models.{spec.kind}")
    model: Model = getattr(module, _CLASSES[spec.kind])(spec, scoring)
    if spec.spelling:
        from hamsift_filters.models.spelling import SpellingStage

        return SpellingStage(model)
    return model
