"""Frameworks' requests as JSON data."""

from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

_CREDENTIALS = frozenset(
    {"api_key", "authorization", "authorization_token", "domain_secrets"}
    | {"headers", "extra_headers", "extra_query"}
)


def json_form(value: object, *, exclude_none: bool = True) -> Any:
    """`value` as data that `turn.record` takes. Recording a request must not fail a run, so a
    pydantic class is given as its schema, and any other object as the name of its type."""
    return to_jsonable_python(
        value,
        by_alias=False,
        exclude_none=exclude_none,
        bytes_mode="base64",
        inf_nan_mode="null",
        fallback=_describe,
    )


def _describe(value: object) -> object:
    if isinstance(value, type) and issubclass(value, BaseModel):
        return value.model_json_schema()
    return f"<{type(value).__name__}>"


def without_credentials(data: Any) -> Any:
    """Settings or tools in JSON form, without the members that carry keys and tokens."""
    if isinstance(data, dict):
        return {
            name: value if name == "parameters" else without_credentials(value)  # A schema.
            for name, value in data.items()
            if name not in _CREDENTIALS
        }
    return [without_credentials(each) for each in data] if isinstance(data, list) else data
