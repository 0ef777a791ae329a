"""Frameworks are optional."""

import importlib
import subprocess
import sys

import pytest


def test_importing_the_library_imports_no_framework():
    script = "import sys, eventstore, eventstore.adapters; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    packages = {name.partition(".")[0] for name in loaded}
    assert "eventstore" in packages
    frameworks = {"agents", "openai", "pydantic_ai", "langgraph", "langchain_core", "google"}
    assert not packages & {*frameworks, "sqlalchemy", "alembic"}


@pytest.mark.parametrize(
    ("adapter", "package", "extra"),
    [
        ("openai_agents", "agents", "openai-agents"),
        ("pydantic_ai", "pydantic_ai", "pydantic-ai"),
        ("google_adk", "google.adk", "google-adk"),
    ],
)
def test_an_adapter_without_its_extra_says_what_to_install(monkeypatch, adapter, package, extra):
    module = f"eventstore.adapters.{adapter}"
    for name in list(sys.modules):
        if name == module or name.startswith(f"{package}."):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=rf"install context-eventstore\[{extra}\]"):
        importlib.import_module(module)
