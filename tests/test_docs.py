"""Every Python example in the manual runs, every link holds, and no public name is missing."""

import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from eventstore import Assembler, Context, State, Store, Turn, migrate
from tests.promises.interface import MODULES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


QUICK = {"README.md", "runs.md", "retention.md"}
WITH_EXAMPLES = [
    pytest.param(page, id=page.name, marks=() if page.name in QUICK else pytest.mark.slow)
    for page in PAGES
    if examples(page)
]


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_a_pages_examples_run_in_order(page, empty_database, tmp_path):
    migrate(empty_database)
    script = tmp_path / "page.py"
    script.write_text("\n".join(examples(page)), "utf-8")
    places = {"EVENTSTORE_URL": empty_database, "EVENTSTORE_DATA": str(tmp_path / "data")}
    result = subprocess.run(
        [sys.executable, script], cwd=tmp_path, env=os.environ | places, capture_output=True
    )
    assert result.returncode == 0, result.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{path}#{anchor}"


def test_every_public_name_is_in_the_manual():
    manual = "\n".join(page.read_text("utf-8") for page in PAGES)
    code = " ".join(re.findall(r"```.*?```|`[^`]*`", manual, re.DOTALL))
    names = {name for module in MODULES for name in importlib.import_module(module).__all__}
    for cls in Store, Turn, State, Context, Assembler:
        names |= {name for name in dir(cls) if not name.startswith("_")}
    assert names - set(re.findall(r"\w+", code)) == set()
