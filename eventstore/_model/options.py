"""Validation of users' options by pydantic, reported as `InvalidInput`."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from eventstore._model.errors import InvalidInput

Check = Literal["streams", "used"]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=True)]
PositiveSeconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
PositiveInt = Annotated[int, Field(gt=0)]


class Options(BaseModel):
    """An immutable group of options, checked strictly."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)

    def __init__(self, /, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            raise invalid_input(error) from None


def invalid_input(error: ValidationError) -> InvalidInput:
    """Name each bad field, but not its value, which may be huge or secret."""
    problems = (
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()
    )
    return InvalidInput("; ".join(problems))
