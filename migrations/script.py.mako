"""${message}"""

from eventstore._postgres.migrate import Target

revision = ${repr(up_revision)}
down_revision = ${repr(down_revision)}


def upgrade(target: Target) -> None:
    target.run_files(revision)


def downgrade(target: Target) -> None:
    raise NotImplementedError
