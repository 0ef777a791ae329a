"""Builds `migrations/schema.sql` from the migrations' own text, so that it keeps their comments.

A later definition takes the place of an earlier one, what was dropped is left out, and added and
dropped columns are folded into their tables. No server is involved, so the file is the same for
every version of PostgreSQL.
"""

import re
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parents[2] / "migrations"
FILE = FOLDER / "schema.sql"

HEADER = """\
-- The present schema, to read. `make schema` generates it from sql/, and a test compares both. To
-- create a store, migrate: this file records no revision.
--
-- The tables. Every key starts with the tenant.
--
--   The log         streams (the version column), events, commits (receipts and the feed), counters
--   Work            runs (one for each key), turns (each attempt's record), calls, texts,
--                   turn_streams (which turns an erasure must find)
--   Taking turns    leases, waiters, pollers
--   Workers         queues (which streams have submitted runs), outputs, chunks
--   Consumers       feeds, subscriptions, search_positions, search_entries, search_vectors
--   Caches          snapshots, outlines
--   Forgetting      closed_prefixes, cuts, prunes
--
-- A turn's path. Clients call the functions whose names end in a version.
--
--   open_v3           queue_for_lease, begin_attempt, read_v2
--   renew_v3          in the background, while the body runs
--   record_call_v2    for each call: gate, and a row in calls
--   commit_v3         for each save and for the end: gate, check_claim, advance_run, store_turn,
--                     resolve_change and event_hash for each event, release_v2
--   abandon_v3        instead, if the body raises: gate, fail_attempt, store_turn, release_v2
--
-- A submitted run passes submit_v1, claim_runs_v1, that path and release_run_v1. The comment above
-- the type `writer` has the order of locks. Imports insert rows directly, between lock_imports_v1
-- and settle_imports_v2.

SET check_function_bodies = off;
CREATE SCHEMA eventstore;"""
VERSION_TABLE = """\
-- The revision that the schema is at, and the range of libraries that it serves.
CREATE TABLE eventstore.eventstore_version (
    version_num varchar(32) NOT NULL,
    CONSTRAINT eventstore_version_pkc PRIMARY KEY (version_num)
);"""
# Text of released files, which cannot be edited, and what holds instead.
CORRECTIONS = {
    "rows are written only by this schema's functions.": (
        "only the library writes rows: through these functions, or directly in an import."
    ),
    # The star stands for the columns that audit_turns had then.
    "SELECT *, generate_series(0, steps - 1) AS step FROM eventstore.audit_turns": (
        "SELECT tenant, id, stream, actor, outcome, mode, key, opened_at, recorded_at, reads,"
        "\n           steps, error, erased, conflict, generate_series(0, steps - 1) AS step"
        "\n    FROM eventstore.audit_turns"
    ),
}

_COMMENT = r"(?:--[^\n]*\n)"
_BLOCK = re.compile(  # A paragraph of comments, or a statement with the comments above it.
    rf"\s*(?:(?P<note>{_COMMENT}+)\n|(?P<comment>{_COMMENT}*+)"
    r"(?P<sql>(?:--[^\n]*|'[^']*'|(?P<tag>\$\w*\$).*?(?P=tag)|[^;])++;))",
    re.S,
)
_SUBJECT = re.compile(
    r"(?P<verb>CREATE|DROP|ALTER|COMMENT ON)(?: OR REPLACE| UNIQUE)? (?P<kind>[A-Z]+)\s+"
    r"(?:eventstore\.)?(?P<name>\w+)"
)


class Block(NamedTuple):
    file: str
    text: str
    subject: tuple[str, str] | None = None  # Its kind and name; None for a paragraph of comments.


def generate():
    blocks = [Block("", VERSION_TABLE, ("TABLE", "eventstore_version"))]
    for path in sorted(FOLDER.glob("sql/*/*.sql")):
        for found in _BLOCK.finditer(path.read_text("utf-8")):
            blocks = _apply(blocks, path.relative_to(FOLDER).as_posix(), found)
    alive = {block.file for block in blocks if block.subject}
    texts, file = [HEADER], ""
    for block in (block for block in blocks if block.file in alive):
        if block.file != file:
            file = block.file
            texts.append(f"-- {f' {file} ':-^97}")
        texts.append(block.text)
    text = "\n\n".join(texts) + "\n"
    for outdated, present in CORRECTIONS.items():
        assert outdated in text
        text = text.replace(outdated, present)
    return text


def _apply(blocks, file, found):
    if found["note"]:
        return [*blocks, Block(file, found["note"].rstrip())]
    sql, comment = found["sql"], found["comment"]
    if not (statement := _SUBJECT.match(sql)):
        return [*blocks, Block(file, comment + sql, ("DO", ""))]
    verb, subject = statement["verb"], (statement["kind"], statement["name"])
    if verb == "COMMENT ON" and sql.endswith(" IS NULL;"):  # It went with what was replaced.
        return blocks
    if verb == "DROP":
        gone = {(subject[0], name) for name in re.findall(r"eventstore\.(\w+)", sql)}
        return [block for block in blocks if block.subject not in gone]
    if verb == "ALTER" and subject[0] == "TABLE" and " SET STATISTICS " not in sql:
        is_table = f"CREATE TABLE eventstore.{subject[1]} "
        return [b._replace(text=_altered(b.text, sql)) if is_table in b.text else b for b in blocks]
    if sql.startswith("CREATE OR REPLACE"):
        sql = sql.replace(" OR REPLACE", "", 1)
        if subject[0] == "VIEW" and any(f"FROM eventstore.{subject[1]}" in b.text for b in blocks):
            # Other views read it, so it stays ahead of them.
            return [b._replace(text=comment + sql) if b.subject == subject else b for b in blocks]
        blocks = [block for block in blocks if block.subject != subject]
    if verb == "COMMENT ON" and subject[0] == "TABLE":  # It outdates the comment above the table.
        blocks = [
            b._replace(text=re.sub(f"^{_COMMENT}*", "", b.text)) if b.subject == subject else b
            for b in blocks
        ]
    return [*blocks, Block(file, comment + sql, subject)]


def _altered(table, alteration):
    for verb, column in re.findall(r"^ +(\w+) (.*)[,;]$", alteration, re.M):
        name, *definition = column.removeprefix("COLUMN ").split()
        if verb == "DROP":
            table = re.sub(rf"(?m)^    {name} .*\n( +--.*\n)*", "", table)
        else:
            assert verb == "ADD", f"cannot fold this into its table: {alteration}"
            line = f"    {name:<13} {' '.join(definition)},\n"
            table, keyed = re.subn(r"(?m)^(?=    (CONSTRAINT|PRIMARY KEY) )", line, table)
            if not keyed:  # Its key is declared on a column.
                table = re.sub(r"( +--.*)?\n\)", rf",\1\n{line[:-2]}\n)", table)
    return table
