"""The `alembic` command's way in. It takes `-x url=...`, `-x schema=...` and `-x citus=true`."""

import os

from alembic import context
from alembic.util import CommandError

from eventstore._model.errors import EventStoreError
from eventstore._postgres import migrate
from eventstore._postgres.address import Address
from eventstore._postgres.schema import Schema


def main() -> None:
    arguments = context.get_x_argument(as_dictionary=True)
    schema = Schema(arguments.get("schema", "eventstore"))
    citus = arguments.get("citus", "").lower() == "true"
    options = migrate.context_options(schema)

    if context.is_offline_mode():
        context.configure(dialect_name="postgresql", **options)
        with context.begin_transaction():
            migrate.run_migrations(context.get_context(), schema, citus)
        return

    url = (
        arguments.get("url")
        or context.config.get_main_option("sqlalchemy.url")
        or os.environ.get("EVENTSTORE_URL")
    )
    if not url:
        raise CommandError("set EVENTSTORE_URL, or pass -x url=postgresql://...")
    with migrate.transaction(Address(url)) as connection:
        connection.dialect.supports_comments = False  # tables.py does not repeat the SQL's.
        context.configure(connection=connection, **options)
        migrate.run_migrations(context.get_context(), schema, citus)


try:
    main()
except EventStoreError as error:
    raise CommandError(str(error)) from error
