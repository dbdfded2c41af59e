import doctest
from pathlib import Path

import hamsift_filters

PAGE = Path(__file__).parents[2] / "docs/reference/library.md"


def test_the_examples_run():
    failed, tried = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert tried
    assert not failed


def test_every_public_name_is_on_the_page():
    page = PAGE.read_text("utf-8")
    assert [name for name in hamsift_filters.__all__ if f"`{name}" not in page] == []
