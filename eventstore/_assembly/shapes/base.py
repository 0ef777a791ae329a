"""What a shape's module provides, and helpers for JSON whose types cannot be trusted."""

from typing import Any, Protocol

ROLES = ("system", "developer", "user", "assistant", "tool", "function")


class Unreadable(Exception):
    """A message has a speaker, but cannot be read. The text completes "the message …"."""


class Shape(Protocol):
    """A module that reads one framework's messages. Both functions are pure."""

    def matches(self, message: dict[str, Any]) -> bool:
        """Whether a message has this shape. It is quick, and never true of a native message."""

    def to_chat(self, message: dict[str, Any]) -> list[dict[str, Any]]:
        """The same as any number of OpenAI chat messages, in order. It may raise `Unreadable`.

        A call or a result that has no id gets "", and the tool's `name` if that is known.
        """


def type_of(value: Any) -> str:
    """The type of a block or an item; empty if it has none."""
    kind = value.get("type") if type(value) is dict else None
    return kind if type(kind) is str else ""


def listed(value: Any) -> list[Any]:
    """A list as it is, and anything else as an empty one."""
    return value if type(value) is list else []


def first_of(fields: dict[str, Any], *names: str) -> Any:
    """The first of these members that is not null. A dump of a table has nulls for the others."""
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def arguments_in(call: dict[str, Any]) -> Any:
    """A tool call's arguments, under any of the names in use."""
    return first_of(call, "input", "arguments", "args", "parameters")
