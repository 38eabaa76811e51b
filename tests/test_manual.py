import re
import runpy
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]


def test_the_command_reference_matches_the_code():
    script = runpy.run_path(str(CHECKOUT / "scripts/command_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run `make docs`"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    readme, pages = CHECKOUT / "README.md", list((CHECKOUT / "docs").glob("*.md"))
    for page in [readme, *pages]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
    assert not [page.name for page in pages if f"docs/{page.name}" not in readme.read_text("utf-8")]
