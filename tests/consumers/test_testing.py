"""The pytest plugin, as another project's test run meets it."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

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


def run_pytest(folder, source, *plugins, start=("-m", "pytest"), **settings):
    (folder / "test_it.py").write_text(source)
    environment = os.environ | {
        "PYTHONPATH": str(ROOT),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "EVENTSTORE_URL": "not to be used",
        **settings,
    }
    command = [sys.executable, *start, "-q", *(f"-p{plugin}" for plugin in plugins)]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def entry_point():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (module,) = project["entry-points"]["pytest11"].values()
    return module


@pytest.mark.slow
def test_the_fixtures_and_the_manuals_example(tmp_path):
    page = (ROOT / "docs" / "testing.md").read_text()
    example = re.search(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)[1]
    assert "5 passed" in run_pytest(
        tmp_path, ISOLATION + example, entry_point(), "eventstore.testing"
    )


def test_a_run_that_does_not_use_it_imports_nothing_of_the_library(tmp_path):
    source = "import sys\ndef test(): assert not {'eventstore', 'psycopg'} & set(sys.modules)"
    assert "1 passed" in run_pytest(tmp_path, source, entry_point())


ANOTHER_PLUGIN = """
import pytest

@pytest.fixture(scope="session", name="store")
def shop():
    return "a shop"

@pytest.fixture
def eventstore_options(eventstore_options):
    return eventstore_options | {"tenant": "acme"}

@pytest.fixture
def async_store():
    return "the plugin's"
"""
ITS_TEST = """
import sys

def test(store, eventstore_options, async_store):
    assert (store, eventstore_options, async_store) == ("a shop", {"tenant": "acme"}, "conftest's")
    assert "eventstore._embedded" not in sys.modules
"""


@pytest.mark.slow
@pytest.mark.parametrize("ours", ["pytest_eventstore", "eventstore.testing"])
def test_the_fixtures_of_a_plugin_that_was_loaded_first_win(tmp_path, ours):
    (tmp_path / "shop.py").write_text(ANOTHER_PLUGIN)
    own = 'import pytest\n@pytest.fixture\ndef async_store(): return "conftest\'s"'
    (tmp_path / "conftest.py").write_text(own)
    assert "1 passed" in run_pytest(tmp_path, ITS_TEST, "shop", ours)


@pytest.mark.slow
def test_a_program_that_has_imported_the_library_starts_pytest_without_a_warning(tmp_path):
    """As installed from a wheel, whose modules pytest would rewrite."""
    (info := tmp_path / "context_eventstore-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: context-eventstore\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[pytest11]\neventstore = {entry_point()}\n")
    (info / "RECORD").write_text("eventstore/__init__.py,,\npytest_eventstore.py,,\n")
    for name in ("eventstore", "pytest_eventstore.py"):
        (tmp_path / name).symlink_to(ROOT / name)
    program = """
import importlib.metadata, sys, eventstore.testing, pytest
importlib.metadata.distributions = lambda: [importlib.metadata.Distribution.at(sys.argv[1])]
sys.exit(pytest.main(["-W", "error", "-p", "eventstore.testing", "test_it.py"]))
"""
    start = "-c", program, str(info)
    output = run_pytest(
        tmp_path, "def test(): pass", start=start, PYTEST_DISABLE_PLUGIN_AUTOLOAD=""
    )
    assert "plugins: context-eventstore" in output
    assert "warning" not in output
