"""The statements that each connection prepares."""

from eventstore._postgres import commits, leases, once, reads
from eventstore._postgres.commits import limit_idleness as limit_idleness
from eventstore._postgres.commits import resent as resent

HOT_STATEMENTS = (
    reads.READ,
    reads.EXCERPT,
    leases.OPEN.sql,
    commits.COMMIT.sql,
    once.RECORD_CALL.sql,
)
