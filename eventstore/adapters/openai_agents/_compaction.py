"""What the SDK's compaction session needs in order to replace items without losing newer ones."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from eventstore import Add, Change, Clear, Fragment, Remove
from eventstore.adapters.openai_agents._history import History


@dataclass
class CompactionSnapshot:
    """A history's last items. `expired` tells leading items that may go with a replacement."""

    history: History
    fragments: list[Fragment]
    items: list[Any]  # A copy that the SDK may change.
    complete: bool
    expired: Callable[[Any], bool] | None

    async def replace_suffix(self, start: int, output: list[Any]) -> bool:
        """Put `output` in place of `items[start:]`, if the history still ends with those."""
        replaced, expired = self.fragments[start:], self.expired

        def edit(tail: list[Fragment]) -> tuple[list[Change], bool]:
            if not replaced or tail[-len(replaced) :] != replaced:
                return [], False
            earlier = tail[: -len(replaced)]
            gone = [*takewhile(lambda each: expired and expired(each.content), earlier), *replaced]
            removals: list[Change] = [Remove(fragment.id) for fragment in gone]
            return [*([Clear()] if gone == tail else removals), *map(Add, output)], True

        return await self.history.edit(sys.maxsize if expired else len(replaced) + 1, edit)
