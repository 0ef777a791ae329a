-- Durable positions in the feed. Whoever locks one of these rows takes no lock of the log after
-- it, except in a transaction of the caller's.

CREATE TABLE eventstore.subscriptions (
    tenant     text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    prefix     text COLLATE "C" NOT NULL,   -- '' for all streams.
    position   bigint NOT NULL,             -- Every event up to here is done.
    batch_end  bigint,                      -- Where the batch ends that is out and not done.
    attempts   integer NOT NULL DEFAULT 0,  -- How often that batch has been handed out.
    holder     uuid,                        -- The fencing token of the last consumer.
    expires_at timestamptz,                 -- When its lease ends; NULL once it has left.
    PRIMARY KEY (tenant, name)
) WITH (fillfactor = 50);
