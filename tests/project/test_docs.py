"""The docs' examples run, and their table of measures is the code's."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from kavosh import measures

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A block that needs a cluster or an install is marked `sh notest`.
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
@pytest.mark.slow
def test_the_examples_run_in_order(page, tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for folder in ("cluster", "tpcds"):  # Some examples run in a checkout.
        (tmp_path / folder).symlink_to(ROOT / folder)
    for language, code in EXAMPLE.findall(page.read_text()):
        command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        assert run.returncode == 0, f"{code}\n{run.stderr}"
        assert "Nothing was found" not in run.stderr + run.stdout, code


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_table_of_measures():
    rows = "".join(f"| `{each.name}` | {each.formula} | {each.meaning} |\n" for each in measures.BY_NAME.values())
    assert rows in (ROOT / "docs/mining.md").read_text(), f"Put this in docs/mining.md:\n{rows}"
