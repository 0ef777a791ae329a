"""Takes one guard out of a throwaway schema, to show that the checker notices."""

import re

import psycopg

# For each guard: a pattern in the schema's functions, and what to put in its place.
GUARDS = {
    "version-check": (r"IF v_claim\.checked AND", r"\g<0> v_claim.changes IS NULL AND"),
    "read-check": (r"IF v_claim\.checked AND", r"\g<0> v_claim.changes IS NOT NULL AND"),
    "prefix-lock": (r"pg_advisory_xact_lock(_shared)?\(", "abs("),
    "bound": (r"AND count \+ v_by BETWEEN v_minimum AND v_maximum", ""),
    "key": (r"AND key = p_key;", "AND false;"),
    "use-check": (r"PERFORM \S+\.check_uses\([^;]*;", "NULL;"),
    "call-lookup": (r"has_calls := EXISTS", "has_calls := false AND EXISTS"),
    "call-index": None,
    "interrupt": (r"SET interrupted = holder \|\|", "SET interrupted ="),
    "clear-check": (
        r"kind IN \('compact', 'clear'\) OR origin <=",
        "kind = 'compact' OR origin <=",
    ),
    "cleared-ids": (r"\(kind = 'clear' OR origin >= v_event\.origin\)", "origin >= v_event.origin"),
    "erasure-check": (r"RETURN v_erased;", "RETURN false;"),
    "generation": (r"v_lease\.generation IS DISTINCT FROM p_generation", "false"),
}
# The guards that are, or also need, a unique index.
INDEXES = {"key": "commits_keys", "call-index": "calls_once"}


def remove_guard(url, schema, guard):
    """Returns the statements that put it back."""
    functions = "SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = %s::regnamespace"
    undo = []
    with psycopg.connect(url) as connection:
        if GUARDS[guard]:
            pattern, replacement = GUARDS[guard]
            definitions = connection.execute(functions, [f'"{schema}"']).fetchall()
            undo = [text for (text,) in definitions if re.search(pattern, text)]
            assert undo, f"no function holds the {guard} guard, {pattern!r}"
            for definition in undo:
                connection.execute(re.sub(pattern, replacement, definition))
        if guard in INDEXES:
            index = f'"{schema}".{INDEXES[guard]}'
            undo += connection.execute("SELECT pg_get_indexdef(%s::regclass)", [index]).fetchone()
            connection.execute(f"DROP INDEX {index}")
    return undo
