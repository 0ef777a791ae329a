"""`migrate`."""

import warnings

from eventstore._cli.invocation import Invocation
from eventstore._cli.parser import UsageError
from eventstore._postgres.schema import REVISIONS, Schema


def migrate(call: Invocation) -> None:
    arguments, console = call.arguments, call.console
    if arguments.sql:
        from eventstore._postgres.migrate import script  # It loads Alembic.

        sql = script(Schema(arguments.schema), start=arguments.start)
        console.json({"sql": sql}) if arguments.json else console.out.file.write(sql)
        return
    if arguments.start is not None:
        raise UsageError("--from goes with --sql", "eventstore migrate")
    with warnings.catch_warnings(record=True) as caught:
        call.store.migrate(citus=arguments.citus)
    for warning in caught:
        console.note(f"Warning: {warning.message}")
    sentence = f"Schema {arguments.schema} is up to date, at revision {REVISIONS[-1]}."
    call.result({"schema": arguments.schema, "revision": REVISIONS[-1]}, sentence)
