"""The query string of a view's address."""

from collections.abc import Mapping
from datetime import datetime

from eventstore._audit.replay import check_turn_id
from eventstore._model.errors import InvalidInput
from eventstore._model.times import parse_time

PAGE_ROWS = 50


class Parameters:
    """A parameter that is missing or empty is None. One that is malformed is `InvalidInput`."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = given

    def text(self, name: str) -> str | None:
        return self._given.get(name) or None

    def required(self, name: str) -> str:
        if (text := self.text(name)) is None:
            raise InvalidInput(f"the address lacks its {name}")
        return text

    def turn_id(self, name: str) -> str:
        return check_turn_id(self.required(name).strip())

    def number(self, name: str) -> int | None:
        if (text := self.text(name)) is None:
            return None
        if not (text.isascii() and text.isdigit() and len(text) <= 18):
            raise InvalidInput(f"{name}: expected a whole number, not {text!r:.40}")
        return int(text)

    def time(self, name: str) -> datetime | None:
        try:
            return parse_time(text) if (text := self.text(name)) else None
        except InvalidInput as error:
            raise InvalidInput(f"{name}: {error}") from None

    def after(self) -> tuple[datetime, str] | None:
        """The time and the name of the last row of the page before, as `cursor` gave them."""
        if (text := self.text("after")) is None:
            return None
        time, _, name = text.partition("_")
        return parse_time(time), name


def cursor(time: datetime, name: str) -> str:
    return f"{time.isoformat()}_{name}"
