"""What the SDK's compaction session needs in order to replace items without losing newer ones."""

from collections.abc import Callable
from itertools import takewhile
from typing import Any

from eventstore import Add, Change, Clear, Remove, State
from eventstore.adapters.openai_agents._history import History, length, tail


class CompactionSnapshot:
    """The last `limit` items. `expired` tells leading items that may go with a replacement."""

    def __init__(
        self, history: History, state: State, limit: int, expired: Callable[[Any], bool] | None
    ) -> None:
        self._history = history
        self._fragments = tail(state, limit)
        self._expired = expired
        self.items = [fragment.content for fragment in tail(state, limit)]
        self.complete = length(state) <= limit

    async def replace_suffix(self, start: int, output: list[Any]) -> bool:
        """Put `output` in place of `items[start:]`, if the history still ends with those."""
        replaced = self._fragments[start:]

        def edit(state: State) -> tuple[list[Change], bool]:
            if not replaced or tail(state, len(replaced)) != replaced:
                return [], False
            gone = replaced
            if (expired := self._expired) is not None:
                earlier = state.fragments()[: -len(replaced)]
                gone = [*takewhile(lambda fragment: expired(fragment.content), earlier), *gone]
            removals: list[Change] = [Remove(fragment.id) for fragment in gone]
            if len(gone) == length(state):
                removals = [Clear()]
            return [*removals, *map(Add, output)], True

        return await self._history.edit(edit)
