"""The stores that adapters take."""

from contextlib import suppress

from eventstore import AsyncStore, InvalidInput, NotFound, SchemaMismatch, Store


def async_store(store: object) -> AsyncStore:
    """Either kind of store as an `AsyncStore`; `InvalidInput` for anything else, such as a URL."""
    if not isinstance(store, Store | AsyncStore):
        raise InvalidInput(f"expected a Store or an AsyncStore, not a {type(store).__name__}")
    return store.as_async()


async def erase_if_written(store: AsyncStore, stream: str) -> None:
    """`store.erase`, for a framework in which deleting what does not exist is no error."""
    with suppress(NotFound):
        await store.erase(stream)


class Backend:
    """An adapter's store. If the adapter opened it from a URL, it also sets it up and closes it."""

    def __init__(self, store: AsyncStore, *, owned: bool = False, migrates: bool = False) -> None:
        self.store = store
        self._owned = owned
        self._migrates = migrates

    async def prepare(self) -> None:
        """Migrate at first use, if the schema needs it."""
        if self._migrates:
            try:
                await self.store.get("schema", "probe")
            except SchemaMismatch:
                await self.store.migrate()
            self._migrates = False

    async def close(self) -> None:
        if self._owned:
            await self.store.close()
