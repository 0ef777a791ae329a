"""The pytest plugin, as another project's test run meets it."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]

ISOLATION = """
import asyncio
import pytest
from eventstore import Put

servers = set()

@pytest.mark.parametrize("number", range(3))
def test_each_test_starts_empty_on_one_server(store, async_store, number):
    assert list(store.streams()) == []
    asyncio.run(async_store.append("s", Put("n", number)))
    assert store.snapshot("s")["s"].values == {"n": number}
    servers.add(store.url)
    assert len(servers) == 1

class TestOwnFixtures:
    @pytest.fixture
    def store(self):
        return "a shop"

    @pytest.fixture
    def eventstore_options(self):
        return {"tenant": "acme"}

    def test_they_win(self, store, async_store):
        assert (store, async_store.tenant) == ("a shop", "acme")
"""


def run_pytest(folder, source, *plugins):
    (folder / "test_it.py").write_text(source)
    environment = os.environ | {
        "PYTHONPATH": str(ROOT),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "EVENTSTORE_URL": "not to be used",
    }
    command = [sys.executable, "-m", "pytest", "-q", *(f"-p{plugin}" for plugin in plugins)]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def entry_point():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (module,) = project["entry-points"]["pytest11"].values()
    return module


def test_the_fixtures_and_the_manuals_example(tmp_path):
    page = (ROOT / "docs" / "testing.md").read_text()
    example = re.search(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)[1]
    assert "5 passed" in run_pytest(
        tmp_path, ISOLATION + example, entry_point(), "eventstore.testing"
    )


def test_a_run_that_does_not_use_it_imports_nothing_of_the_library(tmp_path):
    source = "import sys\ndef test(): assert not {'eventstore', 'psycopg'} & set(sys.modules)"
    assert "1 passed" in run_pytest(tmp_path, source, entry_point())
