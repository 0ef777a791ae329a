"""Takes one guard out of a throwaway schema or process, to show that the checker notices."""

import inspect
import re
import textwrap
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import NamedTuple

import psycopg


class Guard(NamedTuple):
    """A pattern in the source of the schema's functions, or of one `function` of the library."""

    pattern: str | None = None
    replacement: str = ""
    function: str | None = None
    index: str | None = None  # A unique index that is the guard, or a part of it.


GUARDS = {
    "version-check": Guard(r"IF v_claim\.checked AND", r"\g<0> v_claim.changes IS NULL AND"),
    "read-check": Guard(r"IF v_claim\.checked AND", r"\g<0> v_claim.changes IS NOT NULL AND"),
    "prefix-lock": Guard(r"pg_advisory_xact_lock(_shared)?\(", "abs("),
    "bound": Guard(r"AND count \+ v_by BETWEEN v_minimum AND v_maximum"),
    "key": Guard(r"AND key = p_key;", "AND false;", index="commits_keys"),
    "use-check": Guard(r"PERFORM \S+\.check_uses\([^;]*;", "NULL;"),
    "call-lookup": Guard(r"has_calls := EXISTS", "has_calls := false AND EXISTS"),
    "call-index": Guard(index="calls_once"),
    "interrupt": Guard(r"SET interrupted = holder \|\|", "SET interrupted ="),
    "clear-check": Guard(
        r"kind IN \('compact', 'clear'\) OR origin <=", "kind = 'compact' OR origin <="
    ),
    "cleared-ids": Guard(
        r"\(kind = 'clear' OR origin >= v_event\.origin\)", "origin >= v_event.origin"
    ),
    "erasure-check": Guard(r"RETURN v_erased;", "RETURN false;"),
    "generation": Guard(r"v_lease\.generation IS DISTINCT FROM p_generation", "false"),
    "lock-generation": Guard(
        r"stream = None if ", r"\g<0>locks or ", "_turn.lifecycle:Lifecycle.open"
    ),
    "stale-sources": Guard(r' \+ sources\["stale"\]', "", "_turn.calls:Calls.reuse_sources"),
    "saved-key": Guard(
        r"self\.work if self\.has_saved else ", "", "_turn.lifecycle:Lifecycle._commit"
    ),
    "void-lookup": Guard(r"IF v_void THEN", "IF false THEN"),
    "void-key": Guard(r"key if turn else None", "None", "_log.writing:submit"),
    "late-save": Guard(
        r"find_commit\(p_tenant, p_id, v_key\)", "find_commit(p_tenant, p_id, p_key)"
    ),
    "unseen-save": Guard(r"OFFSET p_turn\.saves_seen", "OFFSET 99 + p_turn.saves_seen"),
    "erased-beginning": Guard(
        r"RAISE serialization_failure USING MESSAGE = 'a call was erased[^;]*", "NULL"
    ),
    "derived-rows": Guard(
        r"IF NOT pg_try_advisory_xact_lock_shared\(",
        "IF false AND pg_try_advisory_xact_lock_shared(",
    ),
    "summary-history": Guard(r"fold\.version, fold\.head, ", "", "_turn.compaction:compact"),
    "saving-claims": Guard(r"recent_writes", "writes", "_turn.lifecycle:Lifecycle._erasure_claims"),
    "late-original": Guard(
        r'if turn and turn\.outcome == "saved"', "if False", "_log.writing:submit"
    ),
    "imported-erasure": Guard(
        r"ORDER BY part DESC LIMIT 1;(\s+IF v_turn.opened_at[^;]*) AND v_turn.outcome <> 'saved'",
        r"ORDER BY part LIMIT 1;\1",
    ),
    "refused-changes": Guard(
        r"self\._budget\.charge\(drafts\)", "", "_turn.pending:PendingChanges.restore"
    ),
}


def remove_from_schema(url, schema, name):
    """Returns the statements that put it back."""
    functions = "SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = %s::regnamespace"
    guard, undo = GUARDS[name], []
    with psycopg.connect(url) as connection:
        if guard.pattern and not guard.function:
            definitions = connection.execute(functions, [f'"{schema}"']).fetchall()
            undo = [text for (text,) in definitions if re.search(guard.pattern, text)]
            assert undo, f"no function holds the {name} guard, {guard.pattern!r}"
            for definition in undo:
                connection.execute(re.sub(guard.pattern, guard.replacement, definition))
        if guard.index:
            index = f'"{schema}".{guard.index}'
            undo += connection.execute("SELECT pg_get_indexdef(%s::regclass)", [index]).fetchone()
            connection.execute(f"DROP INDEX {index}")
    return undo


def remove_from_library(name):
    """Returns a function that puts it back."""
    guard = GUARDS[name]
    if not guard.function:
        return lambda: None
    function = resolve_name(f"eventstore.{guard.function}")
    source, edited = textwrap.dedent(inspect.getsource(function)), {}
    assert re.search(guard.pattern, source), f"{guard.function} lacks the {name} guard"
    exec(re.sub(guard.pattern, guard.replacement, source), function.__globals__, edited)
    original, function.__code__ = function.__code__, edited[function.__name__].__code__
    return lambda: setattr(function, "__code__", original)


@contextmanager
def removed(name, url, schema):
    """For a schema that nothing else uses. All its commits and calls are deleted afterwards."""
    undo, restore = remove_from_schema(url, schema, name), remove_from_library(name)
    try:
        yield
    finally:
        restore()
        with psycopg.connect(url) as connection:
            if GUARDS[name].index:  # Duplicates would keep it from coming back.
                connection.execute(f'DELETE FROM "{schema}".commits; DELETE FROM "{schema}".calls')
            for statement in undo:
                connection.execute(statement)
