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
}


def remove_guard(url, schema, guard):
    pattern, replacement = GUARDS[guard]
    with psycopg.connect(url) as connection:
        definitions = connection.execute(
            "SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = %s::regnamespace",
            [f'"{schema}"'],
        ).fetchall()
        guarded = [text for (text,) in definitions if re.search(pattern, text)]
        assert guarded, f"no function holds the {guard} guard, {pattern!r}"
        for definition in guarded:
            connection.execute(re.sub(pattern, replacement, definition))
        if guard == "key":
            connection.execute(f'DROP INDEX "{schema}".commits_keys')
