"""Frameworks' requests as JSON data."""

from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

_CREDENTIALS = frozenset(
    {"api_auth", "api_key", "auth_config", "authorization", "authorization_token", "domain_secrets"}
    | {"headers", "default_headers", "extra_headers", "extra_query", "http_options"}
)


def json_form(value: object) -> Any:
    """`value` as data that `turn.record` takes. Recording a request must not fail a run, so a
    pydantic class is given as its schema, and any other object as its name or its type's."""
    return to_jsonable_python(
        value,
        by_alias=False,
        exclude_none=True,
        bytes_mode="base64",
        inf_nan_mode="null",
        fallback=_describe,
    )


def settings_form(value: object) -> Any:
    """Settings or tools in JSON form, without the members that carry keys and tokens."""
    return _without_credentials(json_form(value))


def _describe(value: object) -> object:
    if isinstance(value, type) and issubclass(value, BaseModel):
        return value.model_json_schema()
    return f"<{getattr(value, '__qualname__', type(value).__name__)}>"


def _without_credentials(data: Any) -> Any:
    if isinstance(data, dict):
        return {
            # A schema's properties may have any names.
            name: value if name == "properties" else _without_credentials(value)
            for name, value in data.items()
            if name not in _CREDENTIALS
        }
    return [_without_credentials(each) for each in data] if isinstance(data, list) else data
