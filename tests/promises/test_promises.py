"""Programs written against a release keep working, and what a release stored keeps opening."""

from pathlib import Path

import psycopg
import pytest

from eventstore import Add, KeyReused, Store
from eventstore._cli import main
from eventstore._model import codec
from tests.promises import interface, later_sample, runs_sample, sample

HERE = Path(__file__).parent
FORMATS = sorted(HERE.glob("format-*"))


def test_the_public_interface_is_the_listed_one(sql, schema):
    """After an addition, run `python -m tests.promises`. Anything else is a break."""
    assert interface.listing(sql, schema) == (HERE / "interface.txt").read_text().splitlines()


def load_dump(folder, url):
    with psycopg.connect(url) as connection:
        connection.execute((folder / "dump.sql").read_text("utf-8"))


def load_export(folder, url):
    assert main(["--url", url, "migrate"]) == 0
    assert main(["--url", url, "import", str(folder / "export.jsonl")]) == 0


@pytest.mark.parametrize("load", [load_dump, load_export])
@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_what_a_release_stored_opens_whole(folder, load, empty_database):
    load(folder, empty_database)
    with Store(empty_database) as store:
        store.migrate()
        assert store.verify().ok
        assert codec.dump(sample.observe(store)) == (folder / "expected.json").read_bytes()
        if folder.name != "format-1":
            assert codec.dump(later_sample.observe(store)) == (folder / "later.json").read_bytes()
            later_sample.go_on(store)
        if folder.name not in ("format-1", "format-2"):
            assert codec.dump(runs_sample.observe(store)) == (folder / "runs.json").read_bytes()
            runs_sample.go_on(store)

        assert store.append("user/7", *sample.KEYED, key="keyed").duplicate
        with pytest.raises(KeyReused):
            store.append("user/7", Add("other"), key="keyed")
        assert store.run("chat", pytest.fail, key="run") == {"sold": 1}
        assert store.adjust("sku/1", "stock", -1) == 299
        assert store.verify().ok


def test_there_is_a_format_to_check():
    assert FORMATS
