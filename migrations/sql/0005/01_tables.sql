-- The queue moves out of the lease's row, so that joining or leaving it costs the same at any
-- length. No default here rewrites the table.
ALTER TABLE eventstore.leases
    DROP COLUMN waiters,
    DROP COLUMN waiters_until,
    ADD COLUMN first_ticket  bigint NOT NULL DEFAULT 1,
    ADD COLUMN last_ticket   bigint NOT NULL DEFAULT 0,
    ADD COLUMN generation    uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000',
    ADD COLUMN interruptible boolean NOT NULL DEFAULT false,
    ADD COLUMN interrupted   uuid[] NOT NULL DEFAULT '{}',
    ADD COLUMN interrupt_id  uuid,
    ADD COLUMN key           text COLLATE "C";

COMMENT ON TABLE eventstore.leases IS
    'Whose turn it is on a stream. Leases only order turns; safety rests on versions.';
COMMENT ON COLUMN eventstore.leases.held_since IS 'When it was last taken or given up.';
COMMENT ON COLUMN eventstore.leases.first_ticket IS
    'No waiter has a lower ticket, so a search starts past the dead rows of those served.';
COMMENT ON COLUMN eventstore.leases.last_ticket IS 'The last ticket handed out.';
COMMENT ON COLUMN eventstore.leases.generation IS
    'Only erase_tenant deletes the row. A turn that finds another generation has outlived it.';
COMMENT ON COLUMN eventstore.leases.interruptible IS 'The holder is a queued turn on this stream.';
COMMENT ON COLUMN eventstore.leases.interrupted IS
    'The last turns that were interrupted: one may outlast its lease and its successor.';
COMMENT ON COLUMN eventstore.leases.interrupt_id IS 'The last such request, which may be resent.';
COMMENT ON COLUMN eventstore.leases.key IS 'The holder''s idempotency key.';

CREATE TABLE eventstore.waiters (
    tenant    text COLLATE "C" NOT NULL,
    stream    text COLLATE "C" NOT NULL,
    ticket    bigint NOT NULL,
    joined_at timestamptz NOT NULL,
    poller    uuid NOT NULL,
    turn_id   uuid NOT NULL,
    shared    boolean NOT NULL,
    reserved  boolean NOT NULL,
    PRIMARY KEY (tenant, stream, ticket)
);
CREATE UNIQUE INDEX waiters_by_poller ON eventstore.waiters (tenant, poller, turn_id, stream);

COMMENT ON TABLE eventstore.waiters IS
    'The queues for leases, first come, first served. A row is never updated.';
COMMENT ON COLUMN eventstore.waiters.shared IS
    'A reader. It runs once only readers are ahead, and its row holds off writers until it ends.';
COMMENT ON COLUMN eventstore.waiters.reserved IS 'A run that has lost a race.';

CREATE TABLE eventstore.pollers (
    tenant  text COLLATE "C" NOT NULL,
    id      uuid NOT NULL,
    seen_at timestamptz NOT NULL,
    PRIMARY KEY (tenant, id)
) WITH (fillfactor = 50);

COMMENT ON TABLE eventstore.pollers IS
    'The heartbeat of each store that has waiters. One row keeps all of them in their places.';

CREATE TABLE eventstore.calls (
    tenant      text COLLATE "C" NOT NULL,
    turn_id     uuid NOT NULL,
    number      integer NOT NULL,
    recorded_at timestamptz NOT NULL,
    salt        uuid,
    stream      text COLLATE "C" NOT NULL,
    key         text COLLATE "C" NOT NULL,
    name        text COLLATE "C" NOT NULL,
    stage       text COLLATE "C" NOT NULL,
    fingerprint bytea,
    seal        bytea NOT NULL,
    digest      bytea,
    body        text,
    PRIMARY KEY (tenant, turn_id, number)
);
CREATE UNIQUE INDEX calls_once ON eventstore.calls (tenant, key, fingerprint, stage);
CREATE INDEX calls_by_stream ON eventstore.calls (tenant, stream, recorded_at);

COMMENT ON TABLE eventstore.calls IS
    'What turn.once recorded. Erasure nulls salt, fingerprint and body, and leaves their digest.';
COMMENT ON COLUMN eventstore.calls.turn_id IS
    'The attempt that made the call. If it was killed, turns has no row for it.';
COMMENT ON COLUMN eventstore.calls.number IS 'Rises within the turn, and may have gaps.';
COMMENT ON COLUMN eventstore.calls.key IS
    'The work that all attempts share: their key, or turn: and the id of the first.';
COMMENT ON COLUMN eventstore.calls.stage IS 'returned; or began, for a call made at most once.';
COMMENT ON COLUMN eventstore.calls.fingerprint IS
    'Of its name, its inputs, and its place among equal calls.';
COMMENT ON COLUMN eventstore.calls.body IS 'JSON: result, inputs, and the sources behind them.';

CREATE FUNCTION eventstore.call_digest(salt uuid, fingerprint bytea, body text)
RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT sha256(record_send(ROW(salt, fingerprint, body))) $$;

CREATE FUNCTION eventstore.call_seal(
    turn_id uuid, number integer, stream text, recorded_at timestamptz, key text, name text,
    stage text, digest bytea
)
RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
AS $$
    SELECT sha256(record_send(ROW(turn_id, number, stream, recorded_at, key, name, stage, digest)))
$$;
