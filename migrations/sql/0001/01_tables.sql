-- The tenant leads every key, so all that one commit touches can live on one shard. Names are
-- compared as bytes: a prefix is then an index range, and clients sort as the database does.
-- There are no foreign keys or CHECK constraints: each would be paid for on every commit, and
-- rows are written only by this schema's functions.

-- The version column, and the row that writers lock. Version 0 is a stream that was locked but
-- never written.
CREATE TABLE eventstore.streams (
    tenant     text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    version    bigint NOT NULL,
    head       bytea,                       -- The hash of the newest event.
    updated_at timestamptz,                 -- The recorded_at of the newest event.
    PRIMARY KEY (tenant, name)
) WITH (fillfactor = 70);

-- The log. Erasure nulls salt, name, metadata and body, and leaves their digest instead.
CREATE TABLE eventstore.events (
    tenant      text COLLATE "C" NOT NULL,
    stream      text COLLATE "C" NOT NULL,
    version     bigint NOT NULL,
    recorded_at timestamptz NOT NULL,       -- Never falls within a stream.
    origin      bigint,                     -- The affected fragment's place, or `through`.
    commit_id   uuid NOT NULL,
    turn_id     uuid,
    salt        uuid,
    kind        text COLLATE "C" NOT NULL,  -- add, replace, remove, compact, clear, put, unset,
                                            -- adjust, erase or redact
    section     text COLLATE "C",           -- Set on exactly the events that act on fragments.
    name        text COLLATE "C",           -- A fragment's id, or a value's or counter's name.
    actor       text,
    hash        bytea NOT NULL,
    turn_seal   bytea,                      -- Ties the turn's record into the chain.
    digest      bytea,
    metadata    text,
    body        text,                       -- JSON as text: jsonb reorders keys and refuses NUL.
    PRIMARY KEY (tenant, stream, version)
);

-- A plain message is in neither of these.
CREATE INDEX events_named ON eventstore.events (tenant, stream, name, version)
    WHERE name IS NOT NULL;
CREATE INDEX events_cuts ON eventstore.events (tenant, stream, version)
    WHERE kind IN ('compact', 'clear', 'erase', 'redact');

-- What the conditional UPDATE works on. Always equal to the fold of the adjust events.
CREATE TABLE eventstore.counters (
    tenant text COLLATE "C" NOT NULL,
    stream text COLLATE "C" NOT NULL,
    name   text COLLATE "C" NOT NULL,
    count  bigint NOT NULL,
    PRIMARY KEY (tenant, stream, name)
) WITH (fillfactor = 70);

-- Receipts, and the feed. The three arrays run in step, by stream name.
CREATE TABLE eventstore.commits (
    tenant      text COLLATE "C" NOT NULL,
    id          uuid NOT NULL,
    recorded_at timestamptz NOT NULL,       -- Rises within a stream, so it can order the feed.
    position    bigint,                     -- Of its last event; NULL until a follower numbers
                                            -- it, and 0 if it has no events.
    turn_id     uuid,
    key         text COLLATE "C",
    fingerprint bytea,                      -- Of the changes as submitted.
    streams     text[] NOT NULL,
    versions    bigint[] NOT NULL,          -- Each stream's version afterwards.
    sizes       integer[] NOT NULL,         -- How many events each stream got.
    PRIMARY KEY (tenant, id)
);

CREATE UNIQUE INDEX commits_keys ON eventstore.commits (tenant, key) WHERE key IS NOT NULL;
CREATE INDEX commits_feed ON eventstore.commits (tenant, position, recorded_at);

-- One row for each save of a turn and one for its end, so that none is ever updated. Erasure
-- nulls salt, texts and body, and leaves their digest instead.
CREATE TABLE eventstore.turns (
    tenant      text COLLATE "C" NOT NULL,
    id          uuid NOT NULL,
    part        integer NOT NULL,
    opened_at   timestamptz NOT NULL,
    recorded_at timestamptz NOT NULL,
    salt        uuid,
    stream      text COLLATE "C" NOT NULL,
    outcome     text COLLATE "C" NOT NULL,  -- saved, committed, conflict, refused or failed
    mode        text NOT NULL,
    actor       text,
    key         text COLLATE "C",
    facts       text NOT NULL,              -- JSON without content: versions read, who won.
    seal        bytea NOT NULL,
    digest      bytea,
    texts       bytea[],                    -- The digests of the texts that body refers to.
    body        text,                       -- JSON: what each context was made of.
    PRIMARY KEY (tenant, id, part)
);

CREATE INDEX turns_by_stream ON eventstore.turns (tenant, stream, recorded_at);
CREATE INDEX turns_saved ON eventstore.turns (tenant, key)
    WHERE outcome = 'saved' AND key IS NOT NULL;

-- The streams besides its own that a turn read or wrote, so that erasure finds the turn.
CREATE TABLE eventstore.turn_streams (
    tenant  text COLLATE "C" NOT NULL,
    stream  text COLLATE "C" NOT NULL,
    turn_id uuid NOT NULL,
    PRIMARY KEY (tenant, stream, turn_id)
);

-- Instructions and source results, stored once for all turns of a stream.
CREATE TABLE eventstore.texts (
    tenant text COLLATE "C" NOT NULL,
    stream text COLLATE "C" NOT NULL,
    digest bytea NOT NULL,                  -- SHA-256 of body.
    body   text NOT NULL,
    PRIMARY KEY (tenant, stream, digest)
);

-- Which events still mattered at a version. It holds no content, and may be deleted at any time.
CREATE TABLE eventstore.snapshots (
    tenant  text COLLATE "C" NOT NULL,
    stream  text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    head    bytea NOT NULL,
    size    bigint NOT NULL,                -- How many versions `live` holds.
    live    int8multirange NOT NULL,
    PRIMARY KEY (tenant, stream)
);

-- Whose turn it is. One row holds the whole queue, so every step is one heap-only update.
CREATE TABLE eventstore.leases (
    tenant        text COLLATE "C" NOT NULL,
    stream        text COLLATE "C" NOT NULL,
    holder        uuid,
    held_since    timestamptz NOT NULL,
    expires_at    timestamptz NOT NULL,
    pace          interval NOT NULL,        -- A moving average of how long it is held.
    reserved      boolean NOT NULL,         -- Taken by a `run` that has lost a race.
    waiters       uuid[] NOT NULL,          -- First come, first served.
    waiters_until timestamptz[] NOT NULL,   -- When each is presumed dead, unless it asks again.
    PRIMARY KEY (tenant, stream)
) WITH (fillfactor = 50);
