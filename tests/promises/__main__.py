"""`python -m tests.promises` rewrites the interface listing; with a name, it adds a format's files.

A released format's folder is never rewritten: it stands for what users have on disk.
"""

import re
import sys
from pathlib import Path

import psycopg

from eventstore import Store
from eventstore._cli import main
from eventstore._model import codec
from tests.promises import interface, later_sample, runs_sample, sample
from tests.support.servers import Cluster

HERE = Path(__file__).parent

with Cluster() as cluster, Store(cluster.url) as store, psycopg.connect(cluster.url) as connection:
    store.migrate()
    lines = interface.listing(lambda q, *v: connection.execute(q, v).fetchall(), "eventstore")
    (HERE / "interface.txt").write_text("\n".join(lines) + "\n")

    for name in sys.argv[1:]:
        (folder := HERE / name).mkdir()
        runs_sample.write(store)
        sample.write(store)
        later_sample.write(store)
        (folder / "runs.json").write_bytes(codec.dump(runs_sample.observe(store)))
        (folder / "later.json").write_bytes(codec.dump(later_sample.observe(store)))
        (folder / "expected.json").write_bytes(codec.dump(sample.observe(store)))
        main(["--url", cluster.url, "export", "-o", str(folder / "export.jsonl")])
        options = ("--schema=eventstore", "--no-owner", "--no-privileges", "--column-inserts")
        dump = cluster.run("pg_dump", *options).stdout
        # Without psql's own commands, so that any client can load it.
        (folder / "dump.sql").write_text(re.sub(r"(?m)^\\(un)?restrict .*\n", "", dump), "utf-8")
