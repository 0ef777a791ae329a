"""The public interface as lines of text: Python names, command-line options and SQL views."""

import argparse
import dataclasses
import importlib
import inspect

from pydantic import BaseModel

from eventstore._base_store import TurnArguments
from eventstore._cli.parser import build_parser
from eventstore._runs.shells import AsyncRuns, Runs

MODULES = (
    "eventstore",
    "eventstore.adapters.ai_sdk",
    "eventstore.adapters.google_adk",
    "eventstore.adapters.langgraph",
    "eventstore.adapters.openai_agents",
    "eventstore.adapters.pydantic_ai",
    "eventstore.testing",
    "eventstore.ui",
    "eventstore.views",
)
MADE_BY_THE_STORE = {"AsyncTurn", "Context", "Snapshot", "State", "Turn", "TurnView"}


def signature(function):
    """Without annotations, whose text differs between Python versions."""

    def plain(parameter):
        default = parameter.default
        if default is not parameter.empty and not isinstance(
            default, str | int | float | tuple | None
        ):
            default = ...
        return parameter.replace(annotation=parameter.empty, default=default)

    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([plain(p) for p in parameters if p.name not in ("self", "cls")]))


def members(name, cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("eventstore")]
    if issubclass(cls, Exception):
        bases = [base.__name__ for base in cls.__mro__[1:] if issubclass(base, Exception)]
        yield f"{name} is a {', '.join(bases)}"
    if issubclass(cls, BaseModel):
        yield f"{name}(*, {', '.join(cls.model_fields)})"
    elif dataclasses.is_dataclass(cls):
        yield f"{name}({', '.join(f.name for f in dataclasses.fields(cls) if f.init)})"
    elif cls.__name__ not in MADE_BY_THE_STORE and any("__init__" in vars(b) for b in ours):
        yield f"{name}{signature(cls.__init__)}"
    else:
        yield name
    names = {member for base in ours for member in vars(base) if not member.startswith("_")}
    if dataclasses.is_dataclass(cls):
        names -= {field.name for field in dataclasses.fields(cls)}
    for member in sorted(names - {"model_config", "model_post_init"}):
        value = getattr(cls, member)
        waits = "async " if inspect.iscoroutinefunction(value) else ""
        yield f"{waits}{name}.{member}{signature(value) if inspect.isroutine(value) else ''}"


def python_names():
    for module in map(importlib.import_module, MODULES):
        for name in sorted(module.__all__):
            value, full = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isclass(value):
                yield from members(full, value)
            else:
                yield f"{full}{signature(value) if inspect.isfunction(value) else ''}"
    for name, cls in ("Store", Runs), ("AsyncStore", AsyncRuns):
        yield from list(members(f"eventstore.{name}.runs", cls))[1:]
    yield f"turn options: {', '.join(TurnArguments.__annotations__)}"


def command_line(parser=None):
    parser = parser or build_parser()
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from command_line(command)
    words = ("|".join(action.option_strings) or action.metavar for action in parser._actions)
    yield f"$ {parser.prog} {' '.join(str(word) for word in words if word)}"


def views(sql, schema):
    columns = sql(
        """
        SELECT relname, string_agg(attname || ' ' || atttypid::regtype, ', ' ORDER BY attnum)
        FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
        WHERE relnamespace = %s::regnamespace AND relkind = 'v' AND relname ~ '^audit_'
        GROUP BY relname ORDER BY relname COLLATE "C"
        """,
        schema,
    )
    return [f"view {name} ({listed})" for name, listed in columns]


def listing(sql, schema):
    return [*python_names(), *command_line(), *views(sql, schema)]
