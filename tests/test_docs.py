"""The manual's Python runs, and its links lead somewhere."""

import re
import runpy

import pytest

from support.data import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
RUN_ELSEWHERE = {"neural-receiver.md"}  # It trains for minutes; tests/dataset runs a short form.


def snippets(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def page_name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if snippets(page) and page.name not in RUN_ELSEWHERE],
    ids=page_name,
)
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for snippet in snippets(page):
        exec(compile(snippet, str(page), "exec"), namespace)


def test_links_lead_to_files():
    broken = [
        f"{page_name(page)}: {target}"
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([\w./-]+)[#)]", page.read_text())
        if not (page.parent / target).exists()
    ]
    assert not broken


def test_the_block_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "block_reference.py"))
    assert script["PAGE"].read_text() == script["render"](), "run scripts/block_reference.py"
