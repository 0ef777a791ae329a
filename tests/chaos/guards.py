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
    also: tuple = ()  # The pattern and replacement of a second guard, which would stand in for it.


GUARDS = {
    "version-check": Guard(r"IF v_claim\.checked AND", r"\g<0> v_claim.changes IS NULL AND"),
    "read-check": Guard(r"IF v_claim\.checked AND", r"\g<0> v_claim.changes IS NOT NULL AND"),
    "prefix-lock": Guard(r"pg_advisory_xact_lock(_shared)?\(", "abs("),
    "bound": Guard(r"AND count \+ v_by BETWEEN v_minimum AND v_maximum"),
    "key": Guard(r"AND key = p_key;(?=\s+END IF;\s+END\s)", "AND false;", index="commits_keys"),
    "use-check": Guard(r"PERFORM \S+\.check_uses\([^;]*;", "NULL;"),
    "clear-check": Guard(
        r"kind IN \('compact', 'clear'\) OR origin <=", "kind = 'compact' OR origin <="
    ),
    "cleared-ids": Guard(
        r"\(kind = 'clear' OR origin >= v_event\.origin\)", "origin >= v_event.origin"
    ),
    "refused-changes": Guard(
        r"self\._budget\.charge\(drafts\)", "", "_turn.pending:PendingChanges.restore"
    ),
    # Of attempts at the same work.
    "call-lookup": Guard(r"calls WHERE tenant = p_tenant AND key = p_work", "calls WHERE false"),
    "call-index": Guard(index="calls_once"),
    "saved-tools": Guard(r"if answered is None or .*:", "if True:", "_turn.calls:Calls._call"),
    "unseen-save": Guard(r"IF p_saves > v_known", "IF false"),
    "late-save": Guard(
        r"find_commit\(p_tenant, p_id, v_key\)",
        "find_commit(p_tenant, p_id, p_key)",
        also=(r"o_refusal := 'done'", "NULL"),
    ),
    "equal-tools": Guard(r" \+ beside", "", "_turn.tools:RunsCalls.find"),
    "live-attempt": Guard(r"CONTINUE WHEN (?=NOT \S+\.is_alive)", "CONTINUE WHEN true OR "),
    "displaced-output": Guard(r"IF v_last_chunk > 0", "IF false"),
    "taken-up": Guard(r"IF (?=v_run\.origin = 'submit' AND v_run\.status IN)", "IF false AND "),
    # Of a repeat after OutcomeUnknown.
    "saved-key": Guard(
        r"self\.work if self\.has_saved else ", "", "_turn.lifecycle:Lifecycle._try_to_commit"
    ),
    "void-lookup": Guard(r"IF v_void THEN", "IF false THEN"),
    "void-key": Guard(
        r"key if turn else None",
        "None",
        "_log.writing:submit",
        also=(r" OR v_run\.status = 'done'", ""),
    ),
    "late-original": Guard(
        r'if turn and turn\.outcome == "saved"', "if False", "_log.writing:submit"
    ),
    # Of stops.
    "interrupt": Guard(r"SET interrupted = holder \|\|", "SET interrupted ="),
    "interrupted-run": Guard(r"SET status = 'interrupted', ended_at = v_now", "SET error = error"),
    "cancel": Guard(r"o_refusal := v_run\.status", "NULL"),
    "close": Guard(r"RETURN FOUND AND starts_with\(p_stream, v_prefix\)", "RETURN false"),
    "late-close": Guard(r"AND prefix <= v_claim\.stream", "AND false"),
    "waiting-attempt": Guard(r"if self\._has_asked", "if False", "_turn.leases:Leases._ask"),
    "interrupted-handler": Guard(r"ELSIF p_outcome = 'interrupted'", "ELSIF false"),
    "stopped-handler": Guard(
        r"earlier_attempts = attempts,", r"\g<0> worker = NULL, worker_until = NULL,"
    ),
    # Of a prune.
    "lender": Guard(r"IF p_lender IS NOT NULL", "IF false"),
    "old-lease": Guard(r"IF v_is_old AND", "IF false AND"),
    # Of erasure.
    "handler-result": Guard(r"EXIT WHEN p_content IS NULL", "EXIT"),
    "exposed-outputs": Guard(r"AND \(touched -> p_stream\)", r"AND false \g<0>"),
    "erasure-check": Guard(r"RETURN v_erased;", "RETURN false;"),
    "stale-sources": Guard(r' \+ sources\["stale"\]', "", "_turn.calls:Calls.reuse_sources"),
    "touched-streams": Guard(
        r"self\.read_set\.claims\(\{\}, check=False\)",
        r"[c for c in \g<0> if self.read_set.is_read(c.stream) or c.stream in self.writes]",
        "_turn.lifecycle:Lifecycle.erasure_claims",
        also=(r"IF p_writer\.has_saved AND NOT o_erased", "IF false"),
    ),
    "erased-beginning": Guard(
        r"RAISE serialization_failure USING MESSAGE = 'a call was erased[^;]*",
        "NULL",
        also=(
            r"FOR NO KEY UPDATE;(?=\s+IF FOUND THEN\s+PERFORM \S+destroy_run_output)",
            "AND false;",
        ),
    ),
    "imported-erasure": Guard(
        r"DESC LIMIT 1;(\s+IF v_turn.opened_at[^;]*) AND v_turn.outcome <> 'saved'",
        r"LIMIT 1;\1",
    ),
    # Of a tenant's erasure.
    "generation": Guard(r"IF p_writer\.generation IS NOT NULL", "IF false"),
    "retry-generation": Guard(r"ELSIF p_attempt\.generation IS NOT NULL", "ELSIF false"),
    "lock-generation": Guard(
        r"Opening\(new_read, self\.stream,",
        'Opening(new_read, None if self.options.mode == "lock" else self.stream,',
        "_turn.lifecycle:Lifecycle._opening",
    ),
    "lost-locks": Guard(r'"optimistic" if lapsed else ', "", "_turn.calls:Calls._store"),
    "lock-lease-row": Guard(r"read, None\)", "read, wait)", "_turn.opening:lock_and_open"),
    "derived-rows": Guard(r"IF NOT (?=pg_try_advisory_xact_lock_shared)", "IF false AND "),
    "summary-history": Guard(r"fold\.version, fold\.head, ", "", "_turn.compaction:compact"),
}


def remove_from_schema(url, schema, name):
    """Returns the statements that put it back."""
    functions = "SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = %s::regnamespace"
    guard, undo = GUARDS[name], []
    edits = [guard[:2]] if guard.pattern and not guard.function else []
    with psycopg.connect(url) as connection:
        for pattern, replacement in filter(None, [*edits, guard.also]):
            definitions = connection.execute(functions, [f'"{schema}"']).fetchall()
            holders = [text for (text,) in definitions if re.search(pattern, text)]
            assert holders, f"no function holds the {name} guard, {pattern!r}"
            for definition in holders:
                connection.execute(re.sub(pattern, replacement, definition))
            undo[:0] = holders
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
