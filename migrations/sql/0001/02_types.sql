-- The arguments of the functions that clients call. Clients send them in binary, so a change
-- to one needs a new type and a new version of its functions.

-- A stream to read.
CREATE TYPE eventstore.cursor_v1 AS (
    stream  text,
    version bigint,     -- What the client has cached; 0 for nothing.
    head    bytea,
    upto    bigint      -- Read the stream as it was at this version.
);

-- A stream that a commit reads or writes.
CREATE TYPE eventstore.claim_v1 AS (
    stream  text,
    version bigint,     -- As it was read; NULL if it was not.
    head    bytea,      -- Tells a version from its namesake after a restore or failover.
    checked boolean,    -- The commit fails unless the stream is still as it was read.
    changes integer     -- How many of the commit's changes it gets; NULL if it is only read.
);

CREATE TYPE eventstore.change_v1 AS (
    kind    text,
    section text,
    name    text,
    body    text,
    origin  bigint,     -- A compaction's `through`.
    seen    bigint
);

-- One part of a turn's record, and the leases that go with it.
CREATE TYPE eventstore.turn_v1 AS (
    id           uuid,
    part         integer,
    stream       text,
    outcome      text,
    mode         text,
    key          text,
    opened_at    timestamptz,
    facts        text,
    body         text,
    text_digests bytea[],
    text_bodies  text[],
    releases     text[],    -- Leases to give up.
    defers_to    text[]     -- The commit fails if another turn has reserved one of these.
);

-- A row of a read: an event, or a header that says whose events follow.
CREATE TYPE eventstore.entry_v1 AS (
    version bigint,
    kind    text,
    section text,
    name    text,
    origin  bigint,
    body    bytea
);
