"""The manual's links, and its quick examples. test_downloads.py runs the slow ones."""

import re

import pytest
from manual import PAGES, SLOW, examples_of, make_nightly, run_example

from conftest import ROOT


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_listed():
    pages = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors_of(target), (page, path, anchor)
    index = (ROOT / "docs/README.md").read_text()
    assert all(f"({page.relative_to(ROOT / 'docs')})" in index for page in ROOT.glob("docs/*/*.md"))


QUICK = {page: [one for one in examples_of(page) if not SLOW.search(one[1])] for page in PAGES}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if QUICK[page]], ids=lambda page: page.stem
)
def test_the_quick_examples_run(strain, page):
    if any("nightly/findings" in text for _, text in QUICK[page]):
        make_nightly(strain)
    for language, text in QUICK[page]:
        run_example(strain, language, text)
