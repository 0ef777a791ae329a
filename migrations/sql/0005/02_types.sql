-- The first release cannot run on this schema, so its entry points go.
DROP FUNCTION
    eventstore.open_v1, eventstore.commit_v1, eventstore.abandon_v1, eventstore.renew_v1,
    eventstore.release_v1, eventstore.queue_for_lease, eventstore.record_turn,
    eventstore.check_reservations;
DROP TYPE eventstore.turn_v1;

CREATE TYPE eventstore.use_v1 AS (stream text, kind text, name text, section text, origin bigint);

COMMENT ON TYPE eventstore.use_v1 IS
    'A value, counter, fragment or section that a turn has used; without a name, all of that kind. '
    'A live fragment also has its section and origin, since a clear or a summary does not name it.';

CREATE TYPE eventstore.lease_v1 AS (
    stream        text,
    shared        boolean,
    reserved      boolean,
    interruptible boolean,
    ttl           interval,
    poller        uuid
);

COMMENT ON TYPE eventstore.lease_v1 IS 'A request for a lease.';

CREATE TYPE eventstore.turn_v2 AS (
    id           uuid,
    part         integer,
    stream       text,
    outcome      text,
    mode         text,
    key          text,
    opened_at    timestamptz,
    generation   uuid,
    saves_seen   bigint,
    facts        text,
    body         text,
    text_digests bytea[],
    text_bodies  text[],
    poller       uuid,
    releases     text[],
    defers_to    text[]
);

COMMENT ON TYPE eventstore.turn_v2 IS
    'One part of a turn''s record. releases are the leases to give up, by name. The commit fails '
    'if another run has reserved one of defers_to, or if other attempts have made more than '
    'saves_seen saves under its key.';

CREATE TYPE eventstore.call_v1 AS (
    turn_id     uuid,
    number      integer,
    stream      text,
    mode        text,
    generation  uuid,
    key         text,
    name        text,
    stage       text,
    fingerprint bytea,
    body        text
);

COMMENT ON TYPE eventstore.call_v1 IS 'A row for the table calls, and the turn that it is from.';
