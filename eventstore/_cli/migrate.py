"""`migrate`."""

import io

from eventstore._cli.invocation import Invocation
from eventstore._postgres.schema import REVISIONS, Schema


def migrate(call: Invocation) -> None:
    arguments, console = call.arguments, call.console
    if arguments.sql:
        script = _script(Schema(arguments.schema))
        if arguments.json:
            console.json({"sql": script})
        else:
            console.out.file.write(script)
        return
    call.store.migrate(citus=arguments.citus)
    sentence = f"Schema {arguments.schema} is up to date, at revision {REVISIONS[-1]}."
    call.result({"schema": arguments.schema, "revision": REVISIONS[-1]}, sentence)


def _script(schema: Schema) -> str:
    from alembic.runtime.migration import MigrationContext

    from eventstore._postgres.migrate import upgrade

    script = io.StringIO()
    options = {"as_sql": True, "output_buffer": script}
    offline = MigrationContext.configure(dialect_name="postgresql", opts=options)
    assert offline.connection is not None
    upgrade(offline.connection, schema)
    return f"BEGIN;\n\n{script.getvalue()}COMMIT;\n"
