-- What can be erased enters a hash only through a salted digest. Erasure keeps the digest and
-- drops the salt, so the chain stays whole and the content cannot be guessed.
--
-- record_send is COPY BINARY's encoding: each field has a type and a length, so no two rows
-- share one. The planner inlines all of these functions.

CREATE FUNCTION eventstore.event_digest(salt uuid, name text, metadata text, body text)
RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT sha256(record_send(ROW(salt, name, metadata, body))) $$;

CREATE FUNCTION eventstore.event_hash(
    previous bytea, stream text, version bigint, recorded_at timestamptz, commit_id uuid,
    turn_id uuid, turn_seal bytea, actor text, kind text, section text, origin bigint, digest bytea
)
RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
AS $$
    SELECT sha256(record_send(ROW(
        previous, stream, version, recorded_at, commit_id,
        turn_id, turn_seal, actor, kind, section, origin, digest
    )))
$$;

CREATE FUNCTION eventstore.turn_digest(salt uuid, texts bytea[], body text)
RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT sha256(record_send(ROW(salt, texts, body))) $$;

CREATE FUNCTION eventstore.turn_seal(
    id uuid, part integer, stream text, opened_at timestamptz, recorded_at timestamptz,
    outcome text, mode text, actor text, key text, facts text, digest bytea
)
RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
AS $$
    SELECT sha256(record_send(ROW(
        id, part, stream, opened_at, recorded_at, outcome, mode, actor, key, facts, digest
    )))
$$;

-- The id of a fragment that was added without one.
CREATE FUNCTION eventstore.assigned_id(stream text, version bigint)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT version::text || '@' || left(encode(sha256(convert_to(stream, 'UTF8')), 'hex'), 8) $$;

-- The inverse of assigned_id; NULL for any other id.
CREATE FUNCTION eventstore.assigned_version(stream text, id text)
RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
AS $$
    SELECT CASE WHEN id ~ '^[0-9]{1,18}@[0-9a-f]{8}$' THEN
        CASE WHEN id = eventstore.assigned_id(stream, left(id, -9)::bigint)
            THEN left(id, -9)::bigint
        END
    END
$$;

-- The first name after all those under a prefix: '0' follows '/'.
CREATE FUNCTION eventstore.prefix_end(prefix text)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT left(prefix, -1) || '0' $$;
