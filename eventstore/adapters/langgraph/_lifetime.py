"""Setting up and closing, spelled as on LangGraph's own savers and stores."""

import asyncio
from contextlib import suppress
from typing import Any, Self

from eventstore import AsyncStore, Store
from eventstore.adapters.langgraph._operations import Op, Runner


class Lifetime:
    """What the saver and the memory share.

    LangGraph has a blocking and an async class of each, whose methods of one name differ in
    whether they are awaited. Here they are awaited inside `async with`, or on an `AsyncStore`.
    """

    _runner: Runner
    _own_store: Store | None = None
    _in_async_with = False

    def setup(self) -> Any:
        """Create the store's tables, or bring them up to date."""

        def migrate() -> Op[None]:
            yield lambda store: store.migrate()

        return (self._runner.arun if self._is_awaited() else self._runner.run)(migrate())

    def close(self) -> Any:
        """Close the store that `from_conn_string` opened. A store that you passed stays open."""
        return self.aclose() if self._is_awaited() else self._close()

    async def aclose(self) -> None:
        """`close`, always awaited."""
        await asyncio.to_thread(self._close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    async def __aenter__(self) -> Self:
        self._in_async_with = True
        return self

    async def __aexit__(self, *_: object) -> None:
        self._in_async_with = False
        await self.aclose()

    @classmethod
    def _owning(cls, store: Store, **options: Any) -> Self:
        try:
            opened = cls(store, **options)  # type: ignore[call-arg]
        except BaseException:
            store.close()
            raise
        opened._own_store = store
        return opened

    def _close(self) -> None:
        if self._own_store is not None:
            self._own_store.close()

    def _is_awaited(self) -> bool:
        with suppress(RuntimeError):  # Nothing can be awaited without a loop.
            asyncio.get_running_loop()
            return self._in_async_with or isinstance(self._runner.store, AsyncStore)
        return False
