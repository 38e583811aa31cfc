import re

import pytest

from tests.support import ROOT

ALL_PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
PAGES = [page for page in ALL_PAGES if "```python" in (ROOT / page).read_text()]


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run(launch, page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), flags=re.DOTALL)
    job = launch("\n".join(examples))
    assert job.wait() == 0, job.output


def test_links_lead_somewhere():
    for page in (ROOT / name for name in ALL_PAGES):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), flags=re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.mpi
@pytest.mark.slow
def test_the_demo_reports_settings_islands_and_unseen_scores(launch):
    job = launch((ROOT / "scripts/examples/demo.py").read_text(), ranks=2, args=[15])
    assert job.wait() == 0, job.output
    assert job.output.count("Best settings") == 1
    assert re.search(r"trials after \d+ s", job.output)
    assert re.search(r"^ +0 +2 +\d+ .*\n +1 +3 +\d+ ", job.output, flags=re.MULTILINE)
    default, tuned = (float(re.search(rf"{kind} settings +(\S+)", job.output)[1]) for kind in ("default", "tuned"))
    assert 0 < default < 1
    assert 0 < tuned < 1
