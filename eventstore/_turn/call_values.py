"""The forms of a call's inputs and result: for storing, for comparing, and for the caller."""

import json
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from eventstore._assembly import Context
from eventstore._model import codec
from eventstore._model.errors import InvalidInput
from eventstore._model.limits import Limits


def json_form(value: object, limits: Limits, what: str) -> Any:
    if isinstance(value, Context):
        return {"context": value.digest, "request": digest_of(value.request)}
    return codec.decode(codec.encode(value, limits, what))


def canonical_form(value: Any, data: Any) -> Any:
    """`data`, the JSON form of `value`, with sets in one order and secrets told apart."""
    if isinstance(value, BaseModel):
        value = value.model_dump(by_alias=True, warnings=False)
    if hasattr(value, "get_secret_value"):
        return digest_of(repr(value.get_secret_value()))
    if isinstance(data, dict) and isinstance(value, dict) and len(data) == len(value):
        return {k: canonical_form(v, data[k]) for k, v in zip(data, value.values(), strict=True)}
    if isinstance(data, list) and isinstance(value, set | frozenset):
        return sorted(data, key=digest_of)
    if isinstance(data, list) and isinstance(value, list | tuple) and len(data) == len(value):
        return [canonical_form(*pair) for pair in zip(value, data, strict=True)]
    return data


def digest_of(data: object) -> str:
    return sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def type_adapter(returns: Any) -> TypeAdapter[Any] | None:
    try:
        return None if returns is None else _adapter_for(returns)
    except Exception as error:  # pydantic evaluates a string, which can raise anything.
        raise InvalidInput(f"returns={returns!r} is not a type that pydantic can build") from error


@lru_cache(maxsize=256)
def _adapter_for(returns: Any) -> TypeAdapter[Any]:
    adapter = TypeAdapter(returns)
    with suppress(ValidationError):  # A name that is not defined shows only on first use.
        adapter.validate_json("")
    return adapter
