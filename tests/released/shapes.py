"""Compares what a release gives with what an earlier one gave. Additions are allowed."""

import re
from types import UnionType

import pytest


def check(value, shape, place="value"):
    """A shape is a type, a pattern, an `Each`, a dict or list of shapes, or the value itself."""
    if isinstance(shape, dict):
        assert isinstance(value, dict), f"{place} is {value!r}, not an object"
        for key, inner in shape.items():
            assert key in value, f"{place} has lost {key!r}: {value!r}"
            check(value[key], inner, f"{place}.{key}")
    elif isinstance(shape, Each):
        assert isinstance(value, list), f"{place} is {value!r}, not a list"
        assert value, f"{place} is empty"
        for number, item in enumerate(value):
            check(item, shape.shape, f"{place}[{number}]")
    elif isinstance(shape, list):
        assert isinstance(value, list), f"{place} is {value!r}, not a list"
        assert len(value) == len(shape), f"{place} has {len(value)} items, not {len(shape)}"
        for number, (item, inner) in enumerate(zip(value, shape, strict=True)):
            check(item, inner, f"{place}[{number}]")
    else:
        assert _fits(value, shape), f"{place} is {value!r}, not {shape!r}"


def _fits(value, shape):
    if isinstance(shape, type | UnionType):
        # To Python a bool is an int, and to JSON it is not.
        return type(value) in getattr(shape, "__args__", [shape])
    if isinstance(shape, re.Pattern):
        return isinstance(value, str) and shape.fullmatch(value)
    if isinstance(shape, float):
        # The last bits of a logarithm differ between processors.
        return value == pytest.approx(shape, abs=1e-9)
    return value is shape if isinstance(shape, bool) else value == shape


class Each:
    """A list that is not empty, whose items all have this shape."""

    def __init__(self, shape):
        self.shape = shape
