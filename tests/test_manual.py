"""The manual's links lead somewhere, and every page can be reached from its index."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
INDEX = ROOT / "docs/README.md"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def links(page):
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", page.read_text()):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)$", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_the_index_lists_every_page():
    assert {path for path, _ in links(INDEX)} == set(PAGES[2:]) - {INDEX}


def test_the_code_names_only_pages_that_exist():
    named = {
        name
        for folder in ("daemon", "filters", "config", "deploy", "tests")
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and file.suffix not in (".pyc", ".xz")
        for name in re.findall(r"docs/[\w/-]+\.md", file.read_text(errors="replace"))
    }
    assert named
    assert not [name for name in named if not (ROOT / name).exists()]
