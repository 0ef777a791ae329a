"""What the audit tests share: a busy tenant, and ways to hold a transaction and see who waits."""

import io
import time
from contextlib import contextmanager, suppress

from sqlalchemy import NullPool, create_engine, make_url

from eventstore import Add, Adjust, Assembler, Conflict, Put, Source
from eventstore._postgres import tables
from tests.support.waiting import is_waited_for

ODD = 'NUL \0, lone \ud800, "quotes", \\u0000 and \u2028 \U0001f600'
TABLES = tuple(table.name for table in tables.metadata.sorted_tables if table is not tables.feeds)


def user(text):
    return {"role": "user", "content": text}


def talk(store, stream, text, *, retrieved="catalogue", **options):
    assembler = Assembler(instructions="Be brief.", sources=[Source("rag", lambda _: retrieved)])
    with store.turn(stream, assembler=assembler, **options) as turn:
        turn.add(user(text))
        turn.assemble()
    return turn.id


def fail(store, stream, text, **options):
    with suppress(ZeroDivisionError), store.turn(stream, assembler=Assembler(), **options) as turn:
        turn.add(user(text))
        turn.assemble()
        raise ZeroDivisionError
    return turn.id


def killed(store, sql, stream, text, **options):
    """What a process leaves that dies after a call: the call and its links, but no record."""
    with suppress(ZeroDivisionError), store.turn(stream, **options) as turn:
        turn.once("look up", str.lower, text)
        raise ZeroDivisionError
    sql("DELETE FROM eventstore.turns WHERE tenant = %s AND id = %s", store.tenant, turn.id)
    return turn.id


def ask_model(store, stream, text, *, model="small", tokens=(10, 2), **options):
    """A turn with a request, a call and a reply's usage."""
    tools = [{"type": "function", "function": {"name": "find", "description": text * 40}}]
    with store.turn(stream, assembler=Assembler(), **options) as turn:
        turn.add(user(text))
        turn.assemble(model=model, tools=tools)
        turn.add(user(turn.once("model", str.lower, text)))
        turn.record_reply(model=model, input_tokens=tokens[0], output_tokens=tokens[1])
    return turn.id


def busy(store):
    """Fills the tenant with one of everything, and returns the ids of the turns."""
    store.append("user/7", Put("size", 42), key="profile", metadata={"odd": ODD}, actor="signup")
    turns = [talk(store, "chat/1", text, reads=["user/7"], actor="ann") for text in ("hi", ODD)]
    store.commit({"sku/1": [Adjust("stock", 5)], 'a,"b\\': [Add(user("x"))]}, key="delivery")
    with store.turn("chat/1", assembler=Assembler(), actor="bob", key="order") as turn:
        turn.add(user("buy"))
        turn.assemble()
        turn.save()
        turn.write("sku/1", Adjust("stock", -2, minimum=0))
    turns += [turn.id, fail(store, "chat/2", "never stored")]
    with suppress(Conflict), store.turn("chat/1", assembler=Assembler(), actor="bob") as turn:
        turn.add(user("too slow"))
        turn.assemble()
        store.append("chat/1", Add(user("first")), actor="ann")
    return [*turns, turn.id]


def exported(store, *streams):
    out = io.BytesIO()
    store.export(out, *streams)
    return out.getvalue().decode().split("\n")


def imported(store, lines):
    return store.import_(lines)


def dump(sql, tenant):
    """All of a tenant's rows as text."""
    select = "SELECT t::text FROM eventstore.{} AS t WHERE tenant = %s"
    return "\n".join(row for table in TABLES for (row,) in sql(select.format(table), tenant))


@contextmanager
def held(store):
    """A store whose work commits only when the block ends."""
    url = make_url(store.url).set(drivername="postgresql+psycopg")
    with create_engine(url, poolclass=NullPool).begin() as connection:
        inside = store.using(connection)
        inside.backend = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
        yield inside


def wait_until_blocked(sql, holder, future):
    """Returns once a backend waits for `holder`, and fails if `future` ends first."""
    while not is_waited_for(sql, holder.backend):
        assert not future.done(), f"it did not wait: {future.result()}"
        time.sleep(0.005)
