"""Frameworks' requests as JSON data."""

import re
from contextlib import suppress
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import BaseModel
from pydantic.alias_generators import to_snake
from pydantic_core import to_jsonable_python

# How the name of a credential ends, in snake case. Providers put their own names in front.
_CREDENTIAL = re.compile(
    r"(token|key|secret|password|passphrase|credential|auth|authorization|cookie|header)$"
    r"|(secret|credential|cookie|header|api_?key)s$|(^|_)(pat|jwt|bearer|passwd|pwd|dsn)$"
    r"|(auth_config|connection_string|extra_query|http_options|key_id|key_json|account_info)$"
)
# Settings that end the same way, and are none.
_HARMLESS = re.compile(
    r"(^|_)((bos|eos|pad|unk|sep|cls|mask|stop|start|end|per)_token|(cache|input|output|sort)_key)$"
)
_NAMED_BY_USERS = frozenset({"properties", "$defs", "defs", "definitions"})  # In a schema.


def json_form(value: object, _around: tuple[int, ...] = ()) -> Any:
    """`value` as data that `turn.record` takes. Recording a request must not fail a run, so a
    pydantic class is given as its schema, and any other object as its name or its type's."""
    with suppress(Exception):
        return to_jsonable_python(
            value,
            by_alias=False,
            exclude_none=True,
            bytes_mode="base64",
            inf_nan_mode="null",
            fallback=_describe,
        )
    # Something in it is refused, such as a cycle or a model's bytes. Keep all the rest.
    if id(value) in _around or isinstance(value, type):
        return _name(value)
    around = (*_around, id(value))
    if isinstance(value, BaseModel):
        value = {name: member for name, member in value if member is not None}
    elif is_dataclass(value):
        value = {f.name: v for f in fields(value) if (v := getattr(value, f.name)) is not None}
    if isinstance(value, dict):
        return {str(name): json_form(member, around) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [json_form(member, around) for member in value]
    return _name(value)


def settings_form(value: object) -> Any:
    """Settings or tools in JSON form, without the members that carry keys and tokens."""
    return _without_credentials(json_form(value))


def _describe(value: object) -> object:
    if isinstance(value, type) and issubclass(value, BaseModel):
        return value.model_json_schema()
    return _name(value)


def _name(value: object) -> str:
    return f"<{getattr(value, '__qualname__', type(value).__name__)}>"


def _is_credential(name: str) -> bool:
    name = to_snake(name)
    return _CREDENTIAL.search(name) is not None and _HARMLESS.search(name) is None


def _without_credentials(data: Any) -> Any:
    if isinstance(data, dict):
        return {
            name: value if name in _NAMED_BY_USERS else _without_credentials(value)
            for name, value in data.items()
            if not _is_credential(name) or (name == "key" and "value" in data)  # As in a filter.
        }
    return [_without_credentials(each) for each in data] if isinstance(data, list) else data
