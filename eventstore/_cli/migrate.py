"""`migrate`."""

from eventstore._cli.invocation import Invocation
from eventstore._postgres.schema import REVISIONS, Schema


def migrate(call: Invocation) -> None:
    arguments, console = call.arguments, call.console
    if arguments.sql:
        from eventstore._postgres.migrate import script  # It loads Alembic.

        sql = script(Schema(arguments.schema))
        console.json({"sql": sql}) if arguments.json else console.out.file.write(sql)
        return
    call.store.migrate(citus=arguments.citus)
    sentence = f"Schema {arguments.schema} is up to date, at revision {REVISIONS[-1]}."
    call.result({"schema": arguments.schema, "revision": REVISIONS[-1]}, sentence)
