"""The views show an error's message, and tell cached and reasoning tokens apart."""

from eventstore._postgres.migrate import Target

revision = "0011"
down_revision = "0010"

_EARLIER_USAGE = """
CREATE VIEW eventstore.audit_usage AS
SELECT tenant, id AS turn_id, (reply ->> 'step')::integer AS step, stream, actor, outcome,
       recorded_at, reply ->> 'model' AS model,
       (reply ->> 'input_tokens')::bigint AS input_tokens,
       (reply ->> 'output_tokens')::bigint AS output_tokens,
       reply ->> 'finish_reason' AS finish_reason
FROM eventstore.visible_turns AS t,
     jsonb_array_elements(eventstore.audit_json(facts) -> 'usage') AS reply
WHERE NOT EXISTS (
    SELECT FROM eventstore.visible_turns AS later
    WHERE later.tenant = t.tenant AND later.id = t.id AND later.part > t.part
);
"""


def upgrade(target: Target) -> None:
    target.run_files(revision)
    target.record_served(oldest="0007", newest=revision)


def downgrade(target: Target) -> None:
    # audit_turns keeps its new columns. To lose them, the view would have to be dropped, with its
    # grants and the views that read it.
    target.drop("VIEW", "audit_usage")
    target.execute(_EARLIER_USAGE)
    target.record_served(oldest="0007", newest=down_revision)
