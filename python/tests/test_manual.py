"""The manual's programs run, and its links lead somewhere."""

import re

import pytest

from manual import PAGES, PROGRAMS
from support import ROOT, need, run

# make test-languages builds cpp_loader.py's workers, and runs it.
EXAMPLES = sorted({path.name for path in (ROOT / "examples").glob("*.py")} - {"cpp_loader.py"})
# test_trace.py runs the first. make test-training runs the others, since PyTorch is slow to import.
RUN_ELSEWHERE = {"tracing-1", "README-1", "several-machines-1"}
RUN_ELSEWHERE |= {name for name in PROGRAMS if name.startswith("training-")}


@pytest.mark.parametrize("name", sorted(PROGRAMS.keys() - RUN_ELSEWHERE))
def test_a_program_of_the_manual_runs(name, tmp_path):
    for module in ("pandas", "spdl"):
        if module in PROGRAMS[name].source:
            need(module)
    PROGRAMS[name].check(tmp_path)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(name):
    path = ROOT / "examples" / name
    if "import torch" in path.read_text():
        need("torch")
    result = run(path)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """Gives the anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    links = [(page, to) for page in PAGES for to in re.findall(r"\]\(([^):]+)\)", prose(page))]
    assert (ROOT / "README.md", "docs/README.md") in links
    broken = []
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert broken == []
